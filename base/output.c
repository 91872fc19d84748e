// The bytes go to a file with no name (O_TMPFILE), which the kernel discards if the process dies.
// A commit links it under a temporary name and renames that. Where the file system cannot do this,
// the bytes wait in memory and the commit writes them under the temporary name. Either way that
// name exists only inside the commit, which runs with signals blocked.
#include "base/output.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MOST_LINKS = 40,
	MOST_ATTEMPTS = 1000
};

struct ch_output {
	char *path, *folder; // no folder when it is written in place
	int fd;              // -1 while the bytes wait in `pending`
	struct ch_text pending;
	bool replaces;
	mode_t replaced_mode;
};

static char *folder_of(const char *path)
{
	size_t length = ch_base_name(path) - path;
	return length ? ch_strndup(path, length) : ch_strdup("./");
}

// Unlike realpath, this serves a link whose target does not exist yet.
static char *follow_links(const char *start)
{
	char *path = ch_strdup(start), target[PATH_MAX];
	for (int i = 0; i < MOST_LINKS; i++) {
		ssize_t length = readlink(path, target, sizeof(target));
		if (length <= 0)
			break;
		CH_AUTO_FREE char *folder = folder_of(path);
		free(path);
		path = ch_format("%s%.*s", target[0] == '/' ? "" : folder, (int)length, target);
	}
	return path;
}

struct ch_error *ch_output_create(const char *path, struct ch_output **ret)
{
	CH_AUTO(ch_output) *output = CH_NEW(struct ch_output);
	output->fd = -1;
	struct stat status;
	output->replaces = stat(path, &status) == 0;
	if (!output->replaces && (errno != ENOENT || !*path))
		return ch_error_system("cannot write");
	if (output->replaces && !S_ISREG(status.st_mode)) {
		output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		if (output->fd < 0)
			return ch_error_system("cannot write");
	} else {
		output->replaced_mode = output->replaces ? status.st_mode & 0777 : 0;
		output->path = follow_links(path);
		output->folder = folder_of(output->path);
		if (access(output->folder, W_OK | X_OK) != 0 ||
		    (output->replaces && access(path, W_OK) != 0))
			return ch_error_system("cannot write");
		if (access("/proc/self/fd", X_OK) == 0)
			output->fd = open(output->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
	}
	*ret = CH_MOVE(output);
	return NULL;
}

static struct ch_error *write_all(int fd, const char *bytes, size_t size)
{
	while (size) {
		ssize_t written = write(fd, bytes, size);
		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return ch_error_system("cannot write");
		bytes += written;
		size -= written;
	}
	return NULL;
}

struct ch_error *ch_output_write(struct ch_output *output, const void *bytes, size_t size)
{
	if (output->fd >= 0)
		return write_all(output->fd, bytes, size);
	ch_text_add_bytes(&output->pending, bytes, size);
	return NULL;
}

// Makes the file appear at `name`, which must be new.
static bool take_name(struct ch_output *output, const char *name)
{
	if (output->fd < 0) {
		output->fd = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
		return output->fd >= 0;
	}
	CH_AUTO_FREE char *self = ch_format("/proc/self/fd/%d", output->fd);
	return linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

static struct ch_error *finish(struct ch_output *output, const char *name, bool is_synced)
{
	// Some file systems have no permissions, and that is no reason to fail.
	if (output->replaces)
		(void)fchmod(output->fd, output->replaced_mode);
	CH_TRY(write_all(output->fd, output->pending.bytes, output->pending.length));
	if ((!is_synced && fsync(output->fd) != 0 && errno != EINVAL) ||
	    rename(name, output->path) != 0)
		return ch_error_system("cannot write");
	return NULL;
}

static struct ch_error *publish(struct ch_output *output)
{
	bool is_synced = output->fd >= 0 && !output->pending.length;
	for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
		CH_AUTO_FREE char *name = ch_format("%s.coreheap-%d-%d", output->folder, getpid(), attempt);
		if (take_name(output, name)) {
			struct ch_error *error = finish(output, name, is_synced);
			if (error)
				unlink(name);
			return error;
		}
		if (errno != EEXIST)
			break;
	}
	return ch_error_system("cannot write");
}

struct ch_error *ch_output_commit(struct ch_output *output)
{
	if (!output->folder)
		return NULL;
	// The slow part is done while the file has no name, so that Ctrl-C still works.
	if (output->fd >= 0 && fsync(output->fd) != 0 && errno != EINVAL)
		return ch_error_system("cannot write");
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	struct ch_error *error = publish(output);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

void ch_output_destroy(struct ch_output *output)
{
	if (!output)
		return;
	if (output->fd >= 0)
		close(output->fd);
	ch_text_release(&output->pending);
	free(output->path);
	free(output->folder);
	free(output);
}

struct ch_error *ch_make_folder(const char *path)
{
	CH_AUTO_FREE char *whole = ch_format("%s/", path);
	for (char *slash = whole; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (access(whole, F_OK) != 0 && mkdir(whole, 0777) != 0 && errno != EEXIST)
			return ch_error_system("cannot make this folder");
		*slash = '/';
	}
	return access(*path ? whole : "", W_OK | X_OK) == 0 ? NULL : ch_error_system("cannot write");
}

bool ch_same_file(const char *path, const char *other)
{
	struct stat a, b;
	return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}
