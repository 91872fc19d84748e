#include "formats/unpack/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
	PAGE = 4096
};

static struct ch_error *failure(const struct ch_scratch *scratch, const char *verb)
{
	struct ch_error *cause =
	    ch_error_system("cannot %s a temporary file in %s", verb, scratch->folder);
	struct ch_error *error = ch_error_create(
	    CH_ERROR_SYSTEM, "%s; set TMPDIR to a folder with room for the whole dump", cause->message);
	ch_error_destroy(cause);
	return error;
}

static bool open_in(struct ch_scratch *scratch, const char *folder)
{
	scratch->folder = folder;
	scratch->fd = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	// NFS and older overlay file systems lack O_TMPFILE.
	if (scratch->fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
		CH_AUTO_FREE char *path = ch_format("%s/coreheap-XXXXXX", folder);
		scratch->fd = mkostemp(path, O_CLOEXEC);
		if (scratch->fd >= 0)
			unlink(path);
	}
	return scratch->fd >= 0;
}

struct ch_error *ch_scratch_create(struct ch_scratch **ret)
{
	CH_AUTO(ch_scratch) *scratch = CH_NEW(struct ch_scratch);
	const char *chosen = getenv("TMPDIR");
	if (chosen && *chosen ? !open_in(scratch, chosen)
	                      : !open_in(scratch, "/var/tmp") && !open_in(scratch, "/tmp"))
		return failure(scratch, "create");
	*ret = CH_MOVE(scratch);
	return NULL;
}

void ch_scratch_destroy(struct ch_scratch *scratch)
{
	if (scratch && scratch->fd >= 0)
		close(scratch->fd);
	free(scratch);
}

uint64_t ch_scratch_room(void)
{
	CH_AUTO(ch_scratch) *probe = NULL;
	ch_error_destroy(ch_scratch_create(&probe));
	struct statvfs space;
	return probe && fstatvfs(probe->fd, &space) == 0 ? space.f_bavail * space.f_frsize : 0;
}

// The length of the run of pages at the front that are all zero, or of those that are not.
static size_t run_length(const uint8_t *bytes, size_t size, bool of_zeros)
{
	static const uint8_t zeros[PAGE];
	size_t at = 0;
	while (at < size && (memcmp(bytes + at, zeros, CH_MIN(PAGE, size - at)) == 0) == of_zeros)
		at += PAGE;
	return CH_MIN(at, size);
}

struct ch_error *ch_scratch_write(struct ch_scratch *scratch, uint64_t offset, const void *bytes,
                                  size_t size)
{
	const uint8_t *start = bytes;
	for (size_t at = 0; at < size;) {
		at += run_length(start + at, size - at, true);
		for (size_t end = at + run_length(start + at, size - at, false); at < end;) {
			ssize_t count = pwrite(scratch->fd, start + at, end - at, offset + at);
			if (count < 0 && errno == EINTR)
				continue;
			if (count <= 0)
				return failure(scratch, "write");
			at += count;
			scratch->stored += count;
		}
	}
	return NULL;
}

struct ch_error *ch_scratch_finish(struct ch_scratch *scratch, uint64_t size, struct ch_file **ret)
{
	if (ftruncate(scratch->fd, size) != 0)
		return failure(scratch, "write");
	return ch_file_map(scratch->fd, ret);
}
