// An output file that appears whole or not at all. Until it is committed, whatever is at its path
// is untouched, however the process ends. A device or a pipe is written in place, never replaced.
// Messages do not repeat the path.
#pragma once

#include "base/alloc.h"
#include "base/error.h"

struct ch_output;

// A symbolic link is followed, and a file that is replaced passes on its permissions.
struct ch_error *ch_output_create(const char *path, struct ch_output **ret);
// Unbuffered: write in large pieces.
struct ch_error *ch_output_write(struct ch_output *output, const void *bytes, size_t size);
// Flushes the file to disk, and gives it its name.
struct ch_error *ch_output_commit(struct ch_output *output);
// Discards an output that was not committed.
void ch_output_destroy(struct ch_output *output);
CH_DEFINE_AUTO(ch_output)

// Makes the folder, and any above it, unless it is there.
struct ch_error *ch_make_folder(const char *path);

// True if both paths exist and lead to one file.
bool ch_same_file(const char *path, const char *other);
