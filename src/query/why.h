// The result of `why`: what keeps some blocks alive, and how much they retain.
#pragma once

#include "base/error.h"
#include "src/query/mixed_tally.h"
#include "src/query/paths.h"

// The blocks that were asked about and share an owner.
struct ch_holder {
	uint32_t owner;
	struct ch_mixed_tally tally;
	ch_block example; // the largest, and of those the lowest; CH_NO_BLOCK for slabs with no parts
	ch_path path;     // to the example
};

struct ch_why {
	const struct ch_snapshot *snapshot;
	ch_block block; // the one asked about; CH_NO_BLOCK for a type
	// That an address lies in, if it is in no object or part. All that the slab holds then matches.
	const struct ch_snapshot_slab *slab;
	ch_block dominator;     // of that block
	ch_edge_list referrers; // of that block, without its owning edge
	struct ch_mixed_tally matched, retained;
	CH_ARRAY(struct ch_holder) holders; // the largest first
	struct ch_mixed_tally rest;         // what the owners that are not listed hold
};

// `word` is a glob for types, or an address. The snapshot must have edges if it has any blocks, and
// must outlive the result.
struct ch_error *ch_why_create(const struct ch_snapshot *snapshot, const char *word,
                               size_t most_holders, struct ch_why **ret);

void ch_why_destroy(struct ch_why *why);
CH_DEFINE_AUTO(ch_why)
