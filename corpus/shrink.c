// Preloaded into coreheap: empties the file that SHRINK names as soon as it has been mapped.
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void *mmap(void *address, size_t size, int access, int flags, int fd, off_t offset)
{
	void *result = mmap64(address, size, access, flags, fd, offset);
	const char *path = fd >= 0 ? getenv("SHRINK") : NULL;
	struct stat mapped, named;
	if (path && fstat(fd, &mapped) == 0 && stat(path, &named) == 0 &&
	    mapped.st_dev == named.st_dev && mapped.st_ino == named.st_ino && truncate(path, 0) != 0)
		abort();
	return result;
}
