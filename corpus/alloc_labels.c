// A shared library that logs the type which the compiler gave each block, for scripts/real-types.
// The log is the new file $ALLOC_LABELS, with a line of tab-separated fields for each event:
//
//     label  ADDRESS  TYPE  FILE:LINE
//     move   ADDRESS  NEW_ADDRESS
//     free   ADDRESS
//
// Addresses are kept only as text in a file, so the log leaves no pointer in a core.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

void glibc_free(void *block) __asm__("__libc_free");
void *glibc_realloc(void *block, size_t size) __asm__("__libc_realloc");

static int log_fd = -1;

static void stop_logging(void)
{
	log_fd = -1;
}

// Only the first process logs: a forked child stops, and a program that it runs finds the file
// there.
__attribute__((constructor)) static void start_logging(void)
{
	const char *path = getenv("ALLOC_LABELS");
	if (path)
		log_fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0644);
	pthread_atfork(NULL, NULL, stop_logging);
}

static void log_event(const char *event, uintptr_t address, const char *details)
{
	if (log_fd < 0 || !address)
		return;
	int saved_errno = errno;
	char start[32];
	struct iovec parts[] = {
	    {start, snprintf(start, sizeof(start), "%s\t%lx\t", event, address)},
	    {(char *)details, strlen(details)},
	    {"\n", 1},
	};
	if (writev(log_fd, parts, 3) != (ssize_t)(parts[0].iov_len + parts[1].iov_len + 1))
		abort();
	errno = saved_errno;
}

// scripts/real_types/compiler.py puts a call to this after each allocation that has a label.
void alloc_label(void *block, const char *type_and_site)
{
	log_event("label", (uintptr_t)block, type_and_site);
}

void free(void *block)
{
	log_event("free", (uintptr_t)block, "");
	glibc_free(block);
}

void *realloc(void *block, size_t size)
{
	uintptr_t before = (uintptr_t)block;
	void *moved = glibc_realloc(block, size);
	if (moved) {
		char after[24];
		(void)snprintf(after, sizeof(after), "%lx", (uintptr_t)moved);
		log_event("move", before, after);
	} else if (!size) {
		log_event("free", before, "");
	}
	return moved;
}
