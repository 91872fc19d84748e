// The owner tree while it is being built. Unlike a snapshot's, it keeps threads and modules apart,
// and has nodes that end up owning nothing.
#pragma once

#include "src/engine/model/graph.h"

struct ch_owner_node {
	uint32_t id;
	struct ch_owner_node *parent;
	struct ch_owner owner; // its `parent` and `confidence` are not used
	struct ch_origin origin;
	ch_name holder;       // "Client" for "Client.headers": the step leaves a block of that type
	const ch_name *bases; // of the holder, ending with 0; or NULL
	ch_name member;       // "Client.headers" even where the label is ".headers"
	unsigned depth, hops;
	unsigned bare_steps; // how many steps on its path are bare offsets
	uint64_t path_hash;
	bool is_opaque;      // it names a `void *`, or several
	bool is_label;       // a description gave the name
	bool wants_hint;     // it holds blocks through a `void *` with no hint
	bool has_twin_chain; // another list or tree has the same elements
	uint64_t ties;       // blocks that another node has just as good a claim to
};

struct ch_owner_tree {
	struct ch_names *names;
	CH_ARRAY(struct ch_owner_node *) nodes; // the top of the tree is the first
	struct ch_map children;
	struct ch_map opaque_members; // by full name; filled in before any step is taken
	struct ch_arena arena;
};

// Where a value lies in the tree.
struct ch_position {
	struct ch_owner_node *node;
	// The value is the variable or member that the node names. If not, it is what that holds.
	bool in_place;
	struct ch_owner_node
	    *beside; // if not NULL, the parent of its members, as it is part of a recursion
};

void ch_owner_tree_init(struct ch_owner_tree *tree, struct ch_names *names);
void ch_owner_tree_release(struct ch_owner_tree *tree);

// A new node with its own origin. A NULL parent is the top of the tree.
struct ch_owner_node *ch_owner_tree_add(struct ch_owner_tree *tree, struct ch_owner_node *parent,
                                        struct ch_owner owner, struct ch_origin origin);
// The child with this label, made if it is new.
struct ch_owner_node *ch_owner_tree_child(struct ch_owner_tree *tree, struct ch_owner_node *parent,
                                          struct ch_owner owner);

// Takes the steps, of which there may be none. Recursion folds: if the path has already been
// through a block of a member's holder, the member hangs beside that step.
struct ch_position ch_owner_tree_walk(struct ch_owner_tree *tree, struct ch_position from,
                                      const struct ch_path_step *last);
// Where the members of a block hang that the node holds as one of this base type; NULL unless the
// path has already been through a type derived from it.
struct ch_owner_node *ch_owner_tree_recursion(struct ch_owner_node *node, ch_name base);

// The node itself, or the variable or member whose elements it stands for.
struct ch_owner_node *ch_node_named(struct ch_owner_node *node);
// Adds the node's whole path to the text.
void ch_node_path(const struct ch_owner_tree *tree, const struct ch_owner_node *node,
                  struct ch_text *path);
