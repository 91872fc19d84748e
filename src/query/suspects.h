// Which owners explain the growth between the first and the last snapshot of a tree.
#pragma once

#include "src/query/tree.h"
#include "src/query/trend.h"

struct ch_suspect {
	const struct ch_tree_node *node;
	struct ch_delta delta; // with everything beneath it
	enum ch_trend trend;
};

// The likeliest first. None lies beneath another.
typedef CH_ARRAY(struct ch_suspect) ch_suspects;

// Returns the growth that the suspects' shares are taken of: that of every owner that grew.
uint64_t ch_suspects_find(const struct ch_tree *tree, ch_suspects *suspects);

static inline struct ch_delta ch_node_delta(const struct ch_tree *tree,
                                            const struct ch_tree_node *node)
{
	return ch_delta_of(node->sums[0].total, node->sums[tree->width - 1].total);
}
