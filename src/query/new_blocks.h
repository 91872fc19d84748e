// The blocks that are new since an earlier input of the same process.
//
// A block is old if the earlier input has one of its address and size, and not of another type. So
// one that was freed and made again in the same place counts as old, and one that realloc resized
// counts as new.
#pragma once

#include "src/query/diff.h"

// Why the new blocks cannot be known, as a clause; or NULL if they can.
const char *ch_new_blocks_obstacle(const struct ch_snapshot *old, const struct ch_snapshot *new);

// A flag for each of `new->live`. There must be no obstacle. Release with free().
bool *ch_new_blocks_flag(const struct ch_snapshot *old, const struct ch_snapshot *new);

enum {
	CH_NEW_EXAMPLES = 3
};

// The new blocks and objects at or beneath a suspect's owner.
struct ch_new_sample {
	struct ch_tally all;
	ch_block examples[CH_NEW_EXAMPLES]; // of the kinds with the most new bytes
	size_t example_count;
};

struct ch_new_samples {
	const struct ch_snapshot *snapshot; // the last
	const char *obstacle;               // if there is one, the samples are empty
	struct ch_new_sample by_suspect[];
};

// Of the snapshots that the diff was made from, the first with the last. Release with free().
struct ch_new_samples *ch_new_samples_create(const struct ch_diff *diff,
                                             const struct ch_snapshot *const *snapshots);
