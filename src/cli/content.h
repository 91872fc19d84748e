// Telling what a file holds from its first bytes, and writing reports that never replace a dump.
#pragma once

#include "base/output.h"
#include "base/text.h"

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
// Opens nothing but a regular file with content. Messages do not repeat the path.
struct ch_error *ch_content_of_file(const char *path, enum ch_content *ret);

// Refuses a path that holds anything but CH_CONTENT_OTHER. Errors name the file.
struct ch_error *ch_report_check(const char *path);
// The same, and then writes the file.
struct ch_error *ch_report_write(const char *path, const struct ch_text *text);
