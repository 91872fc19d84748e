// Opening an input that may be compressed, wrapped in a crash report, or a pipe. What cannot be
// mapped as it is goes to a temporary file (scratch.h). Messages do not repeat the path.
#pragma once

#include "base/file.h"
#include "base/progress.h"

struct ch_unpack_options {
	unsigned jobs;
	struct ch_progress *progress; // or NULL
};

// The path is one that the user named, so it may be a pipe; "-" is standard input. A container
// that is cut short gives what it has, and the file then says so.
struct ch_error *ch_unpack_path(const char *path, const struct ch_unpack_options *options,
                                struct ch_file **ret);
// Reads from the descriptor's position, and leaves it open.
struct ch_error *ch_unpack_descriptor(int fd, const struct ch_unpack_options *options,
                                      struct ch_file **ret);

// Whether a file that opens with these bytes is a container.
bool ch_is_packed(const uint8_t *head, size_t size);
// Unpacks no more than the start of a regular file's innermost content. `size` gives the room in
// `head`, and gets the number of bytes: 0 for a whole container with nothing in it.
struct ch_error *ch_unpack_head(const char *path, uint8_t *head, size_t *size);

// The length of a file's name less the suffixes of containers, such as ".zst".
size_t ch_unpack_stem_length(const char *name);
