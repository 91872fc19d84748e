// The dominator tree, with the elements of each container side by side.
//
// The first node of a list dominates all the others, and the root of a map most of them, but taking
// it out of its container would free none of those. So here an element is never beneath another of
// its container, and neither is what several of them share. Every other block retains just what it
// dominates.
#pragma once

#include "src/query/dominators.h"

// The columns are by block, and have one more entry for the top, which stands for the roots.
struct ch_object_tree {
	const struct ch_snapshot *snapshot;
	ch_block top;
	ch_block *parent;
	struct ch_object_node {
		uint64_t bytes;       // retained
		uint32_t count;       // of the blocks and objects that those are in
		ch_block first_child; // or CH_NO_BLOCK
	} * nodes;
	ch_block *next_sibling;
	bool *is_linked; // by row: its blocks are the nodes of lists, maps or hash tables
};

// The snapshot must have edges, and outlive the result. The dominators need not.
struct ch_object_tree *ch_object_tree_create(const struct ch_snapshot *snapshot,
                                             const struct ch_dominators *dominators);
void ch_object_tree_destroy(struct ch_object_tree *tree);
CH_DEFINE_AUTO(ch_object_tree)
