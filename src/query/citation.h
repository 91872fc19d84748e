// Which line of source to cite for an owner.
#pragma once

#include "src/query/suspect.h"

// Counts the nodes that each member's label has in the tree, for ch_cite.
void ch_count_member_places(const struct ch_tree *tree, struct ch_map *places);

// The last declaration on the node's path that is neither in a library's header nor inside a
// generic container. If all are, it is the first.
struct ch_source_line ch_cite(const struct ch_tree *tree, const struct ch_map *places,
                              const struct ch_tree_node *node);
