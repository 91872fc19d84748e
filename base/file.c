#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int ch_open_regular(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

struct ch_error *ch_file_open(const char *path, struct ch_file **ret)
{
	int fd = ch_open_regular(path);
	if (fd < 0 && errno == EISDIR)
		return ch_error_create(CH_ERROR_UNSUPPORTED, "this is a folder, not a file");
	if (fd < 0 && errno == EINVAL)
		return ch_error_create(CH_ERROR_UNSUPPORTED, "this is not a regular file");
	if (fd < 0)
		return ch_error_system("cannot open");
	struct ch_error *error = ch_file_map(fd, ret);
	close(fd);
	return error;
}

struct ch_error *ch_file_map(int fd, struct ch_file **ret)
{
	CH_AUTO(ch_file) *file = CH_NEW(struct ch_file);
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	struct stat status;
	if (file->fd < 0 || fstat(file->fd, &status) != 0)
		return ch_error_system("cannot open");
	if (status.st_size == 0)
		return ch_error_create(CH_ERROR_MISSING, "the file is empty");
	void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file->fd, 0);
	if (bytes == MAP_FAILED)
		return ch_error_system("cannot map");
	file->bytes = bytes;
	file->size = status.st_size;
	*ret = CH_MOVE(file);
	return NULL;
}

void ch_file_destroy(struct ch_file *file)
{
	if (!file)
		return;
	if (file->bytes)
		munmap((void *)file->bytes, file->size);
	if (file->fd >= 0)
		close(file->fd);
	free(file);
}
