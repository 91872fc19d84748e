// The result of `tree`: a tree of one snapshot, and which of its nodes are shown.
#pragma once

#include "base/units.h"
#include "src/query/held_regions.h"
#include "src/query/views.h"

struct ch_outline_query {
	bool by_site;
	struct ch_site_view sites;
	struct ch_filter filter;
	bool is_inverted;
	uint64_t depth;            // 0 for all levels
	size_t most_children;      // 0 for all
	struct ch_limit threshold; // smaller nodes are folded
	bool folds_small;          // without a threshold, fold those below 1%
};

struct ch_outline {
	const struct ch_snapshot *snapshot;
	struct ch_outline_query query;
	struct ch_tree *tree;
	const struct ch_tree_node *top;
	uint64_t smallest; // the bytes that a node needs to be shown
	bool has_holders;  // if not, the snapshot has no regions, or this is no tree of owners
	ch_region_holders holders;
	uint64_t smallest_holder; // the mapped bytes that one needs to be shown
	// The same of the pools outside malloc. NULL if there are none, and by site.
	struct ch_outline *outside;
	struct ch_view *outside_view;
};

// The children of a node: how many of the first to show, and the sum of the others.
struct ch_cut {
	size_t shown, rest_count;
	struct ch_mixed_tally rest;
};

// The snapshot must outlive the result.
struct ch_outline *ch_outline_create(const struct ch_snapshot *snapshot,
                                     struct ch_outline_query query);

void ch_outline_destroy(struct ch_outline *outline);
CH_DEFINE_AUTO(ch_outline)

// The top has depth 0.
struct ch_cut ch_outline_cut(const struct ch_outline *outline, const struct ch_tree_node *node,
                             size_t depth);
