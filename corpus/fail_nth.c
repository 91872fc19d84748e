// A preload library that fails the Nth allocation, or the Nth write to a file:
//   FAIL_ALLOCATION=N, FAIL_WRITE=N
// When it does so it creates the file that FAIL_MARK names, so a run without one went past the
// last.
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names for its own allocator
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

static long allocations_left, writes_left;

// The loader's own allocations come before this, and are left alone.
__attribute__((constructor)) static void arm(void)
{
	const char *allocation = getenv("FAIL_ALLOCATION"), *write = getenv("FAIL_WRITE");
	allocations_left = allocation ? atol(allocation) : 0;
	writes_left = write ? atol(write) : 0;
}

static bool fails(long *left, int code)
{
	if (__atomic_sub_fetch(left, 1, __ATOMIC_RELAXED) != 0)
		return false;
	const char *mark = getenv("FAIL_MARK");
	if (mark)
		close(open(mark, O_WRONLY | O_CREAT, 0600));
	errno = code;
	return true;
}

void *malloc(size_t size)
{
	return fails(&allocations_left, ENOMEM) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails(&allocations_left, ENOMEM) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	return fails(&allocations_left, ENOMEM) ? NULL : __libc_realloc(old, size);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
	return fd > 2 && fails(&writes_left, ENOSPC) ? -1 : syscall(SYS_write, fd, bytes, size);
}

int fsync(int fd)
{
	return fails(&writes_left, EIO) ? -1 : (int)syscall(SYS_fsync, fd);
}
