// The leaked blocks that suppressions leave.
#pragma once

#include "src/query/suppressions.h"

// What is left of one row of the snapshot; nothing, unless the row is leaked.
struct ch_row_remainder {
	uint32_t group; // the owner that stands for its group of leaks
	struct ch_tally
	    tally; // of malloc's blocks, so objects add bytes only if their slabs are leaked
	struct ch_tally pooled;       // leaked objects
	struct ch_tally undecided;    // of those, the blocks that a fuller input might suppress
	uint64_t samples[CH_SAMPLES]; // all zero if it is not known which blocks are left
};

static inline bool ch_has_blocks_left(const struct ch_row_remainder *left)
{
	return left->tally.count || left->tally.bytes;
}

struct ch_remainder {
	struct ch_row_remainder *rows;
	CH_ARRAY(struct ch_site_row) sites; // the same blocks by stack, if sites are known
	struct ch_map heads;                // each group's largest direct row, by its owner
	struct ch_tally suppressed, undecided;
};

// A glob that matches a group's name or type suppresses the group with all that it holds; one that
// matches the type of other blocks suppresses just those. A pattern that matches a block's stack
// suppresses every leak that can be reached from it. The suppressions are told what they matched.
// Without a leak verdict, nothing is left.
struct ch_remainder *ch_remainder_create(const struct ch_snapshot *snapshot,
                                         ch_suppressions *suppressions);
void ch_remainder_destroy(struct ch_remainder *remainder);

// Whether it takes single blocks and their references to suppress the snapshot's leaks by stack.
bool ch_stack_suppression_needs_graph(const struct ch_snapshot *snapshot);
