// Telling what a file holds from its first bytes.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum {
	CH_HEAD_SIZE = 64
};

enum ch_content {
	CH_CONTENT_OTHER,
	CH_CONTENT_DUMP, // not an executable or a library
	CH_CONTENT_SNAPSHOT,
	CH_CONTENT_PACKED,
};

enum ch_content ch_content_of_head(const uint8_t *head, size_t size);

// Opens nothing but a regular file with content. `size` gives the room in `head`, and gets the
// number of bytes. Messages do not repeat the path.
struct ch_error *ch_read_head(const char *path, uint8_t *head, size_t *size);

struct ch_error *ch_content_of_file(const char *path, enum ch_content *ret);
