// A preloaded library that logs the stack of each allocation, for scripts/rust-types. The log is
// the file $ALLOC_STACKS, with a line for each event:
//
//     ADDRESS  OLD_ADDRESS  RETURN_ADDRESS...
//
// The first is 0 for free, and the second for a new block. Return addresses count from the start of
// the executable. Addresses are kept only as text in a file, so the log leaves no pointer in a
// core.
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *glibc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void glibc_free(void *block) __asm__("__libc_free");

enum {
	MOST_FRAMES = 10
};

static int log_fd = -1;
static __thread __attribute__((tls_model("initial-exec"))) bool is_logging;

__attribute__((constructor)) static void start_logging(void)
{
	const char *path = getenv("ALLOC_STACKS");
	if (path)
		log_fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644);
}

static void *logged(void *block, uintptr_t old)
{
	if (log_fd < 0 || is_logging || (!block && !old))
		return block;
	is_logging = true;
	void *frames[MOST_FRAMES];
	char line[(MOST_FRAMES + 3) * 17];
	int count = block ? backtrace(frames, MOST_FRAMES) : 0;
	int length = sprintf(line, "%lx %lx", (uintptr_t)block, old);
	for (int i = 0; i < count; i++)
		length += sprintf(line + length, " %lx", (uintptr_t)frames[i] - _r_debug.r_map->l_addr);
	line[length++] = '\n';
	if (write(log_fd, line, length) != length)
		abort();
	is_logging = false;
	return block;
}

void *malloc(size_t size)
{
	return logged(glibc_malloc(size), 0);
}

void *calloc(size_t count, size_t size)
{
	return logged(glibc_calloc(count, size), 0);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
	*block = logged(glibc_memalign(alignment, size), 0);
	return *block ? 0 : ENOMEM;
}

void *realloc(void *block, size_t size)
{
	uintptr_t old = (uintptr_t)block;
	return logged(glibc_realloc(block, size), old);
}

void free(void *block)
{
	logged(NULL, (uintptr_t)block);
	glibc_free(block);
}
