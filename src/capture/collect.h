// The work of `collect`: a snapshot of each dump in some folders, judged and grouped.
#pragma once

#include "src/capture/candidates.h"
#include "src/capture/input.h"
#include "src/query/gates.h"

#define CH_WARNING_UNREADABLE_INPUT "unreadable-input"

struct ch_collect_options {
	struct ch_input *prepared; // it has been through ch_input_prepare
	struct ch_gates *gates;
	struct ch_log *log;
	// Called for each file that is neither a crash nor a duplicate. `snapshot` is NULL if it
	// failed.
	void (*on_file)(void *context, const struct ch_collected_file *file,
	                const struct ch_snapshot *snapshot);
	void *context;
};

// Fills an empty collection. Dumps are taken first, so that their snapshots are known for
// duplicates.
struct ch_error *ch_collect_files(const struct ch_collect_options *options,
                                  ch_candidates *candidates, struct ch_collection *collection);
