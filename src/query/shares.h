// The blocks of each owner by type or class, in every snapshot of a tree.
#pragma once

#include "src/query/tree.h"

struct ch_share {
	struct ch_tree_node *node;
	ch_name name; // of the type, or else of the class; 0 if the blocks have neither
	bool is_typed;
	bool is_indirect_leak; // some of the blocks are
	const char *module;    // whose variable or code holds them, or empty
	int64_t moved_in;      // the bytes that came from other shares, less those that went to them
	struct ch_sums *sums;  // by snapshot; only the figures of `self` are kept
};

// Zero-initialised, it is empty.
struct ch_shares {
	CH_ARRAY(struct ch_share) list;
	size_t width;
	struct ch_names names;
	struct ch_arena arena;
};

// `tree` is that of all the snapshots' blocks.
void ch_shares_collect(const struct ch_tree *tree, const struct ch_snapshot *const *snapshots,
                       struct ch_shares *shares);
void ch_shares_release(struct ch_shares *shares);

static inline struct ch_delta ch_share_delta(const struct ch_shares *shares,
                                             const struct ch_share *share)
{
	return ch_delta_of(share->sums[0].self, share->sums[shares->width - 1].self);
}
