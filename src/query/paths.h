// How a block is held. The snapshot must have edges.
#pragma once

#include "base/model/snapshot.h"

// A block on a path, or several that are alike.
struct ch_step {
	ch_block block; // of several, the nearest to the root
	uint32_t edge;  // that leads to it; UINT32_MAX for the head of a leak
	size_t count;
};

typedef CH_ARRAY(struct ch_step) ch_path;

// The chain of owning edges from a root, or from the head of a leak, down to the block. A long one
// is folded: blocks of one type that are held through one owner become one step. The first and the
// last block always have a step to themselves.
void ch_path_find(const struct ch_snapshot *snapshot, ch_block block, ch_path *path);

// The block that holds the pointer, or CH_NO_BLOCK for a root.
ch_block ch_edge_source(const struct ch_snapshot *snapshot, uint32_t edge);

// Of the pointer in its block, or in its slab. The edge must not be from a root.
uint64_t ch_edge_offset(const struct ch_snapshot *snapshot, uint32_t edge);

typedef CH_ARRAY(uint32_t) ch_edge_list;

// Every edge to the block but its owning edge. Those from roots come first.
void ch_referrers_find(const struct ch_snapshot *snapshot, ch_block block, ch_edge_list *referrers);

// Every edge to the block, with its owning edge first.
void ch_pointers_find(const struct ch_snapshot *snapshot, ch_block block, ch_edge_list *pointers);
