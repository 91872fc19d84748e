// The stages of `collect`: finding files, and getting a snapshot from each.
#pragma once

#include "base/snapshot.h"
#include "src/cli/content.h"
#include "src/cli/input.h"

#include <sys/stat.h>

#define CH_WARNING_UNREADABLE_INPUT "unreadable-input"

enum ch_find_status {
	CH_FIND_NEW,       // a dump, analysed now
	CH_FIND_DONE,      // a dump that an earlier run analysed
	CH_FIND_SNAPSHOT,  // a snapshot that was there
	CH_FIND_DUPLICATE, // the same, of a dump that is there too
	CH_FIND_FAILED,
	CH_FIND_IGNORED, // it turned out to be neither
	CH_FIND_STATUS_COUNT,
};

// A file that may be a dump or a snapshot, or a file or folder that cannot be read.
struct ch_find {
	char *path;
	struct stat stat;
	enum ch_content content;
	enum ch_find_status status;
	char *problem;       // why it failed, or NULL
	char *snapshot_path; // or NULL
};

typedef CH_ARRAY(struct ch_find) ch_finds;

// Each file once, whatever links lead to it, in the order of operands and then of names. Links to
// folders are followed only as operands. It fails if an operand cannot be read.
struct ch_error *ch_collect_find(const ch_words *operands, ch_finds *finds);
void ch_finds_release(ch_finds *finds);
// Equal for the names of one file.
uint64_t ch_file_key(const struct stat *status);

// Sets the status, and gives the snapshot if there is one. That of a dump is kept in `folder`.
// `prepared` comes from ch_input_prepare, and can be used again. Only a failure of the system or of
// the folder is an error.
struct ch_error *ch_collect_snapshot(const struct ch_options *options, struct ch_input *prepared,
                                     const char *folder, struct ch_find *find,
                                     struct ch_snapshot **ret);
