// The owner tree while it is being built. Unlike a snapshot's, it keeps threads and modules apart,
// and has nodes that end up owning nothing.
#pragma once

#include "base/snapshot.h"
#include "symbols/type.h"

// Roots in the order in which they are trusted.
enum ch_band {
	CH_BAND_GLOBAL,
	CH_BAND_LOCAL,
	CH_BAND_MAPPING,
	CH_BAND_STACK_WORDS,
};

// The root that a node hangs from.
struct ch_origin {
	enum ch_band band;
	uint32_t order; // breaks ties between roots; it does not depend on addresses
	uint32_t thread;
	ch_name module;
};

struct ch_node {
	uint32_t id;
	struct ch_node *parent;
	struct ch_owner owner; // its `parent` is not used
	struct ch_origin origin;
	ch_name holder; // "Client" for "Client.headers": the step leaves a block of that type
	ch_name member; // "Client.headers" even where the label is ".headers"
	unsigned depth, hops;
	uint64_t path_hash;
	bool wants_hint;
	struct ch_site *word_site;
};

// Where a value lies in the tree.
struct ch_place {
	struct ch_node *node;
	// The value is the variable or member that the node names. If not, it is what that holds.
	bool in_place;
};

// One step of the way from the start of a value to something inside it.
struct ch_access {
	const struct ch_access *before;
	const char *elements; // "[]", "[key]" or ".first"; NULL for a member
	const struct ch_member *member;
	const struct ch_type *holder; // the type that declares the member
};

struct ch_owners {
	struct ch_names *names;
	CH_ARRAY(struct ch_node *) nodes; // the top of the tree is the first
	struct ch_map children;
	struct ch_arena arena;
};

void ch_owners_init(struct ch_owners *owners, struct ch_names *names);
void ch_owners_release(struct ch_owners *owners);

// A new node with its own origin. A NULL parent is the top of the tree.
struct ch_node *ch_owners_add(struct ch_owners *owners, struct ch_node *parent,
                              struct ch_owner owner, struct ch_origin origin);
// The child with this label, made if it is new.
struct ch_node *ch_owners_child(struct ch_owners *owners, struct ch_node *parent,
                                struct ch_owner owner);
// The node for a member of a block that `node` holds. Recursion folds: if the path has already
// been through a block of the holder's type, the member hangs beside that step.
struct ch_node *ch_owners_hop(struct ch_owners *owners, struct ch_node *node, ch_name holder,
                              struct ch_owner owner);
// Takes the steps, of which there may be none.
struct ch_place ch_owners_walk(struct ch_owners *owners, struct ch_place place,
                               const struct ch_access *last);

// The node itself, or the variable or member whose elements it stands for.
struct ch_node *ch_node_named(struct ch_node *node);
// Adds the node's whole path to the text.
void ch_node_path(const struct ch_owners *owners, const struct ch_node *node, struct ch_text *path);
