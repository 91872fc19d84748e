// Blocks that only changed owner are no growth.
#pragma once

#include "src/query/shares.h"

struct ch_moves {
	struct ch_tally total; // from the first snapshot to the last
	// The largest single move. The nodes are NULL if there is none.
	const struct ch_tree_node *from, *to;
	uint64_t largest;
};

// Gives the blocks of each earlier snapshot, in the shares and in their tree, to the owners that
// they have in the last.
struct ch_moves ch_net_moves(struct ch_shares *shares);
