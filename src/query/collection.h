// The result of `collect`: the files that were found, and their crashes grouped by signature.
#pragma once

#include "src/query/signature.h"
#include "src/query/totals.h"

enum ch_file_status {
	CH_FILE_NEW,       // a dump, analysed now
	CH_FILE_DONE,      // a dump that an earlier run analysed
	CH_FILE_SNAPSHOT,  // a snapshot that was there
	CH_FILE_DUPLICATE, // the same, of a dump that is there too
	CH_FILE_FAILED,
	CH_FILE_IGNORED, // it turned out to be neither
	CH_FILE_STATUS_COUNT,
};

struct ch_collected_file {
	const char *path;
	enum ch_file_status status;
	const char *problem;       // why it failed, or NULL
	const char *snapshot_path; // or NULL
	// The rest is zero without a snapshot.
	const char *program;
	uint32_t pid, signal;
	const char *signature; // NULL unless it is in a group of crashes
	bool is_complete;
	struct ch_totals totals;
	bool is_filtered; // suppressions were applied, so `totals.leaked` lacks `suppressed`
	struct ch_tally suppressed;
};

struct ch_crash_group {
	struct ch_signature signature;
	struct ch_snapshot *snapshot; // of the first member
	CH_ARRAY(const struct ch_collected_file *) members;
};

struct ch_collection {
	const char *folder; // that holds the snapshots of the dumps
	CH_ARRAY(struct ch_collected_file *) files;
	CH_ARRAY(struct ch_crash_group) groups;
	size_t counts[CH_FILE_STATUS_COUNT], crashes;
	struct ch_map by_signature; // 1 + the index of a group
	struct ch_arena arena;
};

// The folder's path must outlive the result.
struct ch_collection *ch_collection_create(const char *folder);

void ch_collection_destroy(struct ch_collection *collection);
CH_DEFINE_AUTO(ch_collection)

// Copies the paths, the status and the problem, and takes the rest from the snapshot, if any.
struct ch_collected_file *ch_collection_add_file(struct ch_collection *collection,
                                                 struct ch_collected_file found,
                                                 const struct ch_snapshot *snapshot);

// Takes the snapshot if it is the first of its group. A crash with no signature stands alone.
void ch_collection_add_crash(struct ch_collection *collection, struct ch_collected_file *file,
                             struct ch_snapshot **snapshot);

// Puts the largest group first. No crash may be added after this.
void ch_collection_sort(struct ch_collection *collection);
