// An input file, mapped read-only.
#pragma once

#include "base/alloc.h"
#include "base/error.h"

#include <stdint.h>

struct ch_file {
	int fd;
	const uint8_t *bytes;
	uint64_t size; // never 0
	// The name of the container that it was unpacked from, if that was cut short; or NULL.
	const char *cut_container;
};

// Refuses anything but a regular file with content. Messages do not repeat the path.
struct ch_error *ch_file_open(const char *path, struct ch_file **ret);
// Maps the whole of a regular file. The descriptor stays the caller's.
struct ch_error *ch_file_map(int fd, struct ch_file **ret);
void ch_file_destroy(struct ch_file *file);
CH_DEFINE_AUTO(ch_file)

// A read-only descriptor, or -1 with errno set. A FIFO or a device is never opened, since that
// alone can block or have an effect: errno is then EINVAL, and for a folder EISDIR.
int ch_open_regular(const char *path);
