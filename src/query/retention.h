// The retained size of every block at once, as dominators.h defines it. Objects of pools count as
// blocks.
#pragma once

#include "src/query/dominators.h"

struct ch_retention {
	struct ch_dominators *dominators;
	uint64_t *bytes; // by block
};

// The snapshot must have edges.
struct ch_retention *ch_retention_create(const struct ch_snapshot *snapshot);
void ch_retention_destroy(struct ch_retention *retention);
CH_DEFINE_AUTO(ch_retention)

// What the block itself adds to a retained size. A slab's first part stands for the slab.
uint64_t ch_own_bytes(const struct ch_snapshot *snapshot, ch_block block);
