// The stacks of a profile: each node of a tree that holds blocks itself, with the nodes above it.
#pragma once

#include "src/query/tree.h"
#include "src/render/export/export.h"

// Of owners, or of calls with the callers first.
static inline struct ch_tree *ch_export_tree(const struct ch_export *export)
{
	struct ch_filter all = {0};
	return export->by_site
	           ? ch_tree_of_calls(&export->snapshot, 1, all, export->view, CH_CALLERS_FIRST)
	           : ch_tree_create(&export->snapshot, 1, all);
}

// The next frame towards the root, or NULL. The top of the tree is a frame only for its own blocks.
static inline const struct ch_tree_node *ch_outer_frame(const struct ch_tree_node *node)
{
	return node->parent && node->parent->parent ? node->parent : NULL;
}

static inline const char *ch_frame_name(const struct ch_tree_node *node, const char *name)
{
	return node->parent && *name ? name : "?";
}
