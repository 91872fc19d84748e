// The owner tree with its sums: of one snapshot, of several matched by path, or upside down.
// The tree of calls that allocated has the same form.
#pragma once

#include "src/query/sites.h"

// What a node holds in one snapshot.
struct ch_sums {
	struct ch_tally self, total; // without and with its descendants
	uint64_t self_waste, total_waste;
	uint64_t self_objects, total_objects; // of pools; the tallies have their bytes
};

struct ch_tree_node {
	const char *label;
	const char *path; // upside down: the type, then its holders, joined by " ← "
	enum ch_owner_kind kind;
	const char *declared_type, *file; // empty when not known
	uint32_t line;
	enum ch_confidence confidence; // in the last snapshot that has it
	enum ch_doubt doubt;           // the same
	const char *library;           // see ch_owner; or empty
	const char *type;              // that of its own blocks which take the most bytes, or empty
	uint64_t type_bytes;
	struct ch_tree_node *parent;
	CH_ARRAY(struct ch_tree_node *) children; // the largest first, in the last snapshot
	size_t index;
	struct ch_sums sums[]; // by snapshot
};

// The type to show beside a node: a variable's own, or that of what elements hold.
static inline const char *ch_node_type(const struct ch_tree_node *node)
{
	return node->kind == CH_OWNER_ELEMENTS && *node->type ? node->type : node->declared_type;
}

// The node's ancestor that lies just under the top, which may be itself.
const struct ch_tree_node *ch_node_root(const struct ch_tree_node *node);
// Whether the node is "(leaked)" or lies beneath it.
bool ch_node_is_leaked(const struct ch_tree_node *node);
// Whether it is a step such as "+0x8" through a block without a type.
bool ch_node_is_offset(const struct ch_tree_node *node);
bool ch_node_is_void_pointer(const struct ch_tree_node *node);

// Whether it comes from a release whose owners have no confidence, and were chosen by other rules.
bool ch_has_older_owners(const struct ch_snapshot *snapshot);

#define CH_GROUP_ANONYMOUS "(anonymous memory)"

struct ch_tree {
	CH_ARRAY(struct ch_tree_node *)
	nodes;        // the top is first, and a parent comes before its children
	size_t width; // the number of snapshots
	struct ch_names paths;
	bool omits_offsets; // since some snapshot is of a release that had none
	// In a tree of owners: by snapshot, the node of each owner that has one.
	CH_ARRAY(struct ch_tree_node **) by_owner;
};

// With everything beneath it, from the first snapshot to the last.
static inline struct ch_delta ch_node_delta(const struct ch_tree *tree,
                                            const struct ch_tree_node *node)
{
	return ch_delta_of(node->sums[0].total, node->sums[tree->width - 1].total);
}

// Globs that choose the blocks to count; NULL lets all through.
struct ch_filter {
	const char *type;
	const char *owner; // the path or the label of a block's owner, or of any owner above that
	const char *any;   // either of those
};

// A flag per row of the snapshot, the outside ones too. Release with free().
bool *ch_filter_rows(const struct ch_snapshot *snapshot, struct ch_filter filter);

// The snapshots must outlive these trees. An owner that holds no chosen block has no node, and no
// node lies deeper than CH_MAX_OWNER_DEPTH + 1.
struct ch_tree *ch_tree_create(const struct ch_snapshot *const *snapshots, size_t count,
                               struct ch_filter filter);
// Types lie at the top, and under each node lies what holds it.
struct ch_tree *ch_tree_invert(const struct ch_snapshot *snapshot, struct ch_filter filter);

enum ch_call_order {
	CH_CALLERS_FIRST,
	CH_CALLEES_FIRST,
	CH_NO_CALLERS, // the allocating functions alone
};

// A node's path is only its label here, and none lies deeper than CH_MAX_CALL_DEPTH. `filter.any`
// also matches any call of a stack.
struct ch_tree *ch_tree_of_calls(const struct ch_snapshot *const *snapshots, size_t count,
                                 struct ch_filter filter, struct ch_site_view view,
                                 enum ch_call_order order);
// Adds an empty node under the top, before all others in `nodes`, so that roots can move under it.
struct ch_tree_node *ch_tree_add_root(struct ch_tree *tree, const char *label);
void ch_tree_destroy(struct ch_tree *tree);
CH_DEFINE_AUTO(ch_tree)
