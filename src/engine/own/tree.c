#include "src/engine/own/tree.h"

#include <string.h>

// Containers can nest without end through std::any, or through pointers to pointers.
enum {
	MOST_LEVELS = 4,
	MOST_BARE_STEPS = 4 // paths through untyped blocks branch far more than the source does
};

void ch_owner_tree_init(struct ch_owner_tree *tree, struct ch_names *names)
{
	*tree = (struct ch_owner_tree){.names = names};
	CH_PUSH(&tree->nodes, CH_ARENA_NEW(&tree->arena, struct ch_owner_node));
}

void ch_owner_tree_release(struct ch_owner_tree *tree)
{
	CH_ARRAY_RELEASE(&tree->nodes);
	ch_map_release(&tree->children);
	ch_map_release(&tree->opaque_members);
	ch_arena_release(&tree->arena);
}

struct ch_owner_node *ch_owner_tree_add(struct ch_owner_tree *tree, struct ch_owner_node *parent,
                                        struct ch_owner owner, struct ch_origin origin)
{
	parent = parent ? parent : tree->nodes.items[0];
	const char *label = ch_names_text(tree->names, owner.label);
	struct ch_owner_node *node = CH_ARENA_NEW(&tree->arena, struct ch_owner_node);
	*node = (struct ch_owner_node){
	    .id = tree->nodes.count,
	    .parent = parent,
	    .owner = owner,
	    .origin = origin,
	    .depth = parent->depth + 1,
	    .hops = parent->hops,
	    .bare_steps = parent->bare_steps,
	    .path_hash = parent->path_hash * 31 + ch_hash_bytes(label, strlen(label)),
	};
	CH_PUSH(&tree->nodes, node);
	return node;
}

struct ch_owner_node *ch_owner_tree_child(struct ch_owner_tree *tree, struct ch_owner_node *parent,
                                          struct ch_owner owner)
{
	if (parent->depth + 1 >= CH_MAX_OWNER_DEPTH)
		return parent;
	uint64_t key = ch_key_pair(parent->id, owner.label);
	struct ch_owner_node *child = ch_map_get(&tree->children, key).pointer;
	if (!child) {
		child = ch_owner_tree_add(tree, parent, owner, parent->origin);
		ch_map_at(&tree->children, key)->pointer = child;
	}
	return child;
}

struct ch_owner_node *ch_node_named(struct ch_owner_node *node)
{
	while (node->owner.kind == CH_OWNER_ELEMENTS)
		node = node->parent;
	return node;
}

static bool is_derived(const struct ch_owner_node *node, ch_name base)
{
	for (const ch_name *each = node->bases; each && *each; each++) {
		if (*each == base)
			return true;
	}
	return false;
}

// The parent of the earliest step that leaves a block of this type; or NULL.
//
// A generic container is the one or two steps that end at a `void *`. When the path has gone on
// from there through a member of the user's, another such container is no recursion. That is
// allowed once for each type, so a true cycle through them still folds.
static struct ch_owner_node *fold(struct ch_owner_node *node, ch_name type, bool with_derived)
{
	struct ch_owner_node *found = NULL, *passed = NULL;
	bool has_member_below = false, is_opaque = false;
	unsigned generic_steps = 0;
	for (struct ch_owner_node *above = node; above->parent; above = above->parent) {
		is_opaque |= above->is_opaque;
		if (!above->holder)
			continue;
		if (is_opaque && has_member_below)
			generic_steps = 2;
		bool matches = above->holder == type || (with_derived && is_derived(above, type));
		if (matches && generic_steps && !passed && !found)
			passed = above;
		else if (matches && generic_steps && !found)
			found = passed;
		else if (matches && !generic_steps)
			found = above;
		generic_steps -= generic_steps > 0;
		has_member_below = true;
		is_opaque = false;
	}
	return found ? found->parent : NULL;
}

struct ch_owner_node *ch_owner_tree_recursion(struct ch_owner_node *node, ch_name base)
{
	return fold(ch_node_named(node), base, true);
}

static struct ch_owner_node *hop(struct ch_owner_tree *tree, struct ch_position from,
                                 const struct ch_path_step *step, struct ch_owner owner)
{
	struct ch_owner_node *parent = from.beside ? from.beside : ch_node_named(from.node);
	struct ch_owner_node *earlier = fold(parent, step->holder, false);
	parent = earlier ? earlier : parent;
	bool is_bare = step->kind == CH_STEP_BARE_OFFSET;
	if (is_bare && parent->bare_steps == MOST_BARE_STEPS)
		return from.node;
	struct ch_owner_node *child = ch_owner_tree_child(tree, parent, owner);
	// Blocks of several sizes may lie under one owner, and share its offsets.
	if (child != parent && !(is_bare && child->holder)) {
		child->bare_steps = parent->bare_steps + is_bare;
		child->holder = step->holder;
		child->bases = step->bases;
		child->hops = parent->hops + 1;
	}
	return child;
}

static void add_element_labels(const struct ch_owner_tree *tree, const struct ch_owner_node *node,
                               struct ch_text *label)
{
	if (node->owner.kind != CH_OWNER_ELEMENTS)
		return;
	add_element_labels(tree, node->parent, label);
	ch_text_add(label, ch_names_text(tree->names, node->owner.label));
}

static struct ch_owner_node *member_node(struct ch_owner_tree *tree, struct ch_position from,
                                         const struct ch_path_step *step)
{
	struct ch_owner owner = {.kind = CH_OWNER_MEMBER,
	                         .label = step->full_name,
	                         .declared_type = step->declared_type,
	                         .file = step->file,
	                         .line = step->line};
	struct ch_owner_node *node;
	if (from.in_place && step->kind == CH_STEP_MEMBER) {
		CH_AUTO_TEXT label = {0};
		add_element_labels(tree, from.node, &label);
		ch_text_format(&label, ".%s", ch_names_text(tree->names, step->name));
		owner.label = ch_names_add(tree->names, ch_text_string(&label));
		node = ch_owner_tree_child(tree, ch_node_named(from.node), owner);
	} else {
		node = hop(tree, from, step, owner);
	}
	if (!node->member && step->kind == CH_STEP_MEMBER) {
		node->member = step->full_name;
		node->is_label = step->is_label;
		node->is_opaque = ch_map_get(&tree->opaque_members, step->full_name).number;
	}
	return node;
}

struct ch_position ch_owner_tree_walk(struct ch_owner_tree *tree, struct ch_position from,
                                      const struct ch_path_step *last)
{
	if (!last)
		return from;
	from = ch_owner_tree_walk(tree, from, last->before);
	if (last->kind != CH_STEP_ELEMENTS)
		return (struct ch_position){member_node(tree, from, last), true, NULL};
	if (from.node->depth - ch_node_named(from.node)->depth < MOST_LEVELS)
		from.node = ch_owner_tree_child(
		    tree, from.node, (struct ch_owner){.kind = CH_OWNER_ELEMENTS, .label = last->name});
	return from;
}

void ch_node_path(const struct ch_owner_tree *tree, const struct ch_owner_node *node,
                  struct ch_text *path)
{
	if (!node->parent)
		return;
	ch_node_path(tree, node->parent, path);
	ch_owner_path_extend(path, ch_names_text(tree->names, node->owner.label));
}
