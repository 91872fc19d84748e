// Retained size. A block dominates another when every path from the roots to that one passes
// through it, and it retains all that it dominates. Where no root reaches, the heads of leaks stand
// in for roots; a pointer from there to a reachable block keeps nothing alive, and neither does a
// weak edge.
#pragma once

#include "base/model/snapshot.h"

struct ch_dominators {
	ch_block *parent; // by block, its nearest dominator; CH_NO_BLOCK when only the roots are one
	ch_block *order;  // every block, each after its dominators
};

// The snapshot must have edges.
struct ch_dominators *ch_dominators_create(const struct ch_snapshot *snapshot);
void ch_dominators_destroy(struct ch_dominators *dominators);
CH_DEFINE_AUTO(ch_dominators)

// `chosen` has a flag per block. Sums those blocks and all that any one of them dominates, and
// leaves all of these flagged.
struct ch_tally ch_dominators_retained(const struct ch_dominators *dominators,
                                       const struct ch_blocks *blocks, bool *chosen);
