// Finding the files that `collect` may take.
#pragma once

#include "base/words.h"
#include "src/capture/content.h"
#include "src/query/collection.h"

#include <sys/stat.h>

// A file that may be a dump or a snapshot, or a file or folder that cannot be read.
struct ch_candidate {
	char *path;
	struct stat stat;
	enum ch_content content;
	enum ch_file_status status;
	char *problem;       // why it failed, or NULL
	char *snapshot_path; // or NULL
};

typedef CH_ARRAY(struct ch_candidate) ch_candidates;

// Equal for the names of one file.
uint64_t ch_file_key(const struct stat *status);

// Each file once, whatever links lead to it, in the order of operands and then of names. Links to
// folders are followed only as operands. It fails if an operand cannot be read.
struct ch_error *ch_candidates_find(const ch_words *operands, ch_candidates *candidates);

void ch_candidates_release(ch_candidates *candidates);
