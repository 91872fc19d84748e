// An entry is a file with the content, four zero bytes, and the CRC-32 of its own name and the
// content. It is written without a name (O_TMPFILE), named once it is whole, and never changed. The
// checksum is tested on every use, so it need not be flushed to disk either.
//
// Locks are on bytes of one empty file: the first for the folder, and one by the hash of each name.
// The kernel drops them when their holder dies, and no one waits long for a holder that is stopped.
#include "symbols/files/cache.h"

#include "base/cursor.h"
#include "base/text.h"
#include "symbols/util/hash.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
	FOLDER_LOCK = 0,
	POLL_MICROSECONDS = 5000,
	LEAST_POLLS = 200,
	BYTES_PER_POLL = 256 << 10, // about a sixth of what is unpacked and written in that time
	LEFT_FREE = 1 << 30,        // on the disk, which may be needed for dumps
};

static const char *const suffixes[CH_CACHE_KINDS] = {
    [CH_CACHE_SECTION] = ".section",
    [CH_CACHE_TABLE] = ".table",
};

struct ch_cache_entry {
	char *name;
	size_t work;
	uint64_t limit;
	int folder, locks;
};

// Under sudo, the home may be that of another user, who could not use or remove what root makes.
static void make_folders(const char *path)
{
	CH_AUTO_FREE char *whole = ch_format("%s/", path);
	bool may_add = false;
	for (char *slash = whole; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		struct stat status;
		if (may_add)
			mkdir(whole, 0700);
		if (stat(whole, &status) != 0)
			return;
		may_add = status.st_uid == geteuid() || status.st_mode & S_ISVTX;
	}
}

// A checksum is no proof against someone who can write the file.
static bool is_private(int fd, mode_t type, struct stat *status)
{
	return fstat(fd, status) == 0 && (status->st_mode & S_IFMT) == type &&
	       status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static int open_in(const struct ch_cache_entry *entry, const char *name, int flags)
{
	return openat(entry->folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
}

struct ch_cache_entry *ch_cache_entry_create(struct ch_cache_options options,
                                             struct ch_cache_key key, size_t work)
{
	if (!options.folder || !key.id.size || work < CH_LEAST_CACHED)
		return NULL;
	make_folders(options.folder);
	key.id.size = CH_MIN(key.id.size, CH_MAX_BUILD_ID);
	CH_AUTO_FREE char *id = ch_build_id_hex(key.id);
	CH_AUTO(ch_cache_entry) *entry = CH_NEW(struct ch_cache_entry);
	*entry = (struct ch_cache_entry){
	    .name = ch_format("%s-%s%s", id, key.name, suffixes[key.kind]),
	    .work = work,
	    .limit = options.limit,
	    .folder = open(options.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
	    .locks = -1,
	};
	if (!is_private(entry->folder, S_IFDIR, &(struct stat){0}))
		return NULL;
	entry->locks = open_in(entry, "lock", O_RDWR | O_CREAT);
	return CH_MOVE(entry);
}

void ch_cache_entry_destroy(struct ch_cache_entry *entry)
{
	if (!entry)
		return;
	if (entry->locks >= 0)
		close(entry->locks);
	if (entry->folder >= 0)
		close(entry->folder);
	free(entry->name);
	free(entry);
}

static bool lock(const struct ch_cache_entry *entry, off_t byte)
{
	struct flock range = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
	for (size_t polls = LEAST_POLLS + entry->work / BYTES_PER_POLL; polls; polls--) {
		if (fcntl(entry->locks, F_OFD_SETLK, &range) == 0)
			return true;
		if (errno != EAGAIN && errno != EACCES)
			break;
		usleep(POLL_MICROSECONDS);
	}
	return false;
}

static uint64_t trailer_of(const struct ch_cache_entry *entry, const struct ch_cache_piece *pieces,
                           size_t count)
{
	uint32_t checksum = libdeflate_crc32(0, entry->name, strlen(entry->name));
	for (size_t i = 0; i < count; i++) {
		if (pieces[i].size) // no bytes at all would start the checksum afresh
			checksum = libdeflate_crc32(checksum, pieces[i].bytes, pieces[i].size);
	}
	return (uint64_t)checksum << 32;
}

static bool map_file(int fd, size_t size, struct ch_mapped *ret)
{
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes != MAP_FAILED)
		*ret = (struct ch_mapped){bytes, size};
	return bytes != MAP_FAILED;
}

static bool map_if_sound(const struct ch_cache_entry *entry, ch_cache_test *fits, void *context,
                         struct ch_mapped *ret)
{
	int fd = open_in(entry, entry->name, O_RDONLY);
	if (fd < 0)
		return false;
	struct stat status;
	struct ch_mapped file;
	bool is_sound = false;
	if (is_private(fd, S_IFREG, &status) && status.st_size >= CH_CACHE_TRAILER &&
	    (uint64_t)status.st_size <= entry->limit && map_file(fd, status.st_size, &file)) {
		struct ch_cache_piece content = {file.bytes, file.size - CH_CACHE_TRAILER};
		is_sound = ch_load((const char *)file.bytes + content.size, CH_CACHE_TRAILER) ==
		               trailer_of(entry, &content, 1) &&
		           fits(context, content);
		if (!is_sound)
			munmap(file.bytes, file.size);
	}
	if (is_sound) {
		*ret = file;
		futimens(fd, NULL);
	}
	close(fd);
	return is_sound;
}

bool ch_cache_find(struct ch_cache_entry *entry, ch_cache_test *fits, void *context,
                   struct ch_mapped *ret)
{
	if (map_if_sound(entry, fits, context, ret))
		return true;
	lock(entry, FOLDER_LOCK + 1 + ch_hash_text(entry->name) % INT32_MAX);
	return map_if_sound(entry, fits, context, ret);
}

struct listed {
	char *name;
	uint64_t size;
	struct timespec used;
};

static int newest_first(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;
	int order = CH_COMPARE(b->used.tv_sec, a->used.tv_sec);
	return order ? order : CH_COMPARE(b->used.tv_nsec, a->used.tv_nsec);
}

static bool is_entry(const char *name)
{
	for (size_t i = 0; i < CH_CACHE_KINDS; i++) {
		if (ch_ends_with(name, suffixes[i]))
			return true;
	}
	return false;
}

// A run that has a removed entry mapped keeps its content.
static bool make_room(const struct ch_cache_entry *entry, uint64_t size)
{
	int fd = open_in(entry, ".", O_RDONLY | O_DIRECTORY);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder)
		return false;
	CH_ARRAY(struct listed) entries = {0};
	struct stat status;
	for (const struct dirent *item; (item = readdir(folder));) {
		if (is_entry(item->d_name) && fstatat(fd, item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
			CH_PUSH(&entries,
			        (struct listed){ch_strdup(item->d_name), status.st_size, status.st_mtim});
	}
	CH_SORT(&entries, newest_first);
	uint64_t total = size;
	CH_FOR_EACH (other, &entries) {
		total += other->size;
		if (total > entry->limit)
			unlinkat(fd, other->name, 0);
		free(other->name);
	}
	CH_ARRAY_RELEASE(&entries);
	closedir(folder);
	return true;
}

static bool write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const char *)bytes + done, size - done);
		if (count == 0 || (count < 0 && errno != EINTR))
			return false;
		done += CH_MAX(count, 0);
	}
	return true;
}

static void give_name(const struct ch_cache_entry *entry, int fd, uint64_t size)
{
	if (!lock(entry, FOLDER_LOCK))
		return;
	CH_AUTO_FREE char *path = ch_format("/proc/self/fd/%d", fd);
	unlinkat(entry->folder, entry->name, 0); // a damaged one
	if (make_room(entry, size))
		linkat(AT_FDCWD, path, entry->folder, entry->name, AT_SYMLINK_FOLLOW);
	fcntl(entry->locks, F_OFD_SETLK,
	      &(struct flock){.l_type = F_UNLCK, .l_start = FOLDER_LOCK, .l_len = 1});
}

bool ch_cache_store(struct ch_cache_entry *entry, const struct ch_cache_piece *pieces, size_t count,
                    struct ch_mapped *ret)
{
	uint64_t size = CH_CACHE_TRAILER;
	for (size_t i = 0; i < count; i++)
		size += pieces[i].size;
	struct statvfs disk;
	if (size > entry->limit || fstatvfs(entry->folder, &disk) != 0 ||
	    (uint64_t)disk.f_bavail * disk.f_frsize < size + LEFT_FREE)
		return false;
	int fd = open_in(entry, ".", O_RDWR | O_TMPFILE);
	if (fd < 0)
		return false;
	uint64_t trailer = trailer_of(entry, pieces, count);
	bool is_stored = true;
	for (size_t i = 0; i < count && is_stored; i++)
		is_stored = write_all(fd, pieces[i].bytes, pieces[i].size);
	is_stored =
	    is_stored && write_all(fd, &trailer, CH_CACHE_TRAILER) && (!ret || map_file(fd, size, ret));
	if (is_stored)
		give_name(entry, fd, size);
	close(fd);
	return is_stored;
}
