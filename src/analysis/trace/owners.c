#include "src/analysis/trace/owners.h"

#include <string.h>

void ch_owners_init(struct ch_owners *owners, struct ch_names *names)
{
	*owners = (struct ch_owners){.names = names};
	CH_PUSH(&owners->nodes, CH_ARENA_NEW(&owners->arena, struct ch_node));
}

void ch_owners_release(struct ch_owners *owners)
{
	CH_ARRAY_RELEASE(&owners->nodes);
	ch_map_release(&owners->children);
	ch_arena_release(&owners->arena);
}

struct ch_node *ch_owners_add(struct ch_owners *owners, struct ch_node *parent,
                              struct ch_owner owner, struct ch_origin origin)
{
	parent = parent ? parent : owners->nodes.items[0];
	const char *label = ch_names_text(owners->names, owner.label);
	struct ch_node *node = CH_ARENA_NEW(&owners->arena, struct ch_node);
	*node = (struct ch_node){
	    .id = owners->nodes.count,
	    .parent = parent,
	    .owner = owner,
	    .origin = origin,
	    .depth = parent->depth + 1,
	    .hops = parent->hops,
	    .path_hash = parent->path_hash * 31 + ch_hash_bytes(label, strlen(label)),
	};
	CH_PUSH(&owners->nodes, node);
	return node;
}

struct ch_node *ch_owners_child(struct ch_owners *owners, struct ch_node *parent,
                                struct ch_owner owner)
{
	if (parent->depth + 1 >= CH_MAX_OWNER_DEPTH)
		return parent;
	uint64_t key = ch_key_pair(parent->id, owner.label);
	struct ch_node *child = ch_map_get(&owners->children, key).pointer;
	if (!child) {
		child = ch_owners_add(owners, parent, owner, parent->origin);
		ch_map_at(&owners->children, key)->pointer = child;
	}
	return child;
}

struct ch_node *ch_node_named(struct ch_node *node)
{
	while (node->owner.kind == CH_OWNER_ELEMENTS)
		node = node->parent;
	return node;
}

struct ch_node *ch_owners_hop(struct ch_owners *owners, struct ch_node *node, ch_name holder,
                              struct ch_owner owner)
{
	struct ch_node *parent = ch_node_named(node);
	for (struct ch_node *above = parent; above->parent; above = above->parent) {
		if (above->holder == holder)
			parent = above->parent;
	}
	struct ch_node *child = ch_owners_child(owners, parent, owner);
	if (child != parent) {
		child->holder = holder;
		child->hops = parent->hops + 1;
	}
	return child;
}

static void add_element_labels(const struct ch_owners *owners, const struct ch_node *node,
                               struct ch_text *label)
{
	if (node->owner.kind != CH_OWNER_ELEMENTS)
		return;
	add_element_labels(owners, node->parent, label);
	ch_text_add(label, ch_names_text(owners->names, node->owner.label));
}

static struct ch_node *member_node(struct ch_owners *owners, struct ch_place place,
                                   const struct ch_access *step)
{
	struct ch_names *names = owners->names;
	const struct ch_member *member = step->member;
	CH_AUTO_FREE char *full = ch_format("%s.%s", ch_type_name(step->holder), member->name);
	ch_name full_name = ch_names_add_safe(names, full);
	struct ch_owner owner = {
	    .kind = CH_OWNER_MEMBER,
	    .label = full_name,
	    .declared_type = ch_names_add_safe(names, ch_type_name(member->type)),
	    .file = ch_names_add_safe(names, member->file),
	    .line = member->line,
	};
	struct ch_node *node;
	if (place.in_place) {
		CH_AUTO_TEXT label = {0};
		add_element_labels(owners, place.node, &label);
		ch_text_format(&label, ".%s", member->name);
		owner.label = ch_names_add_safe(names, ch_text_string(&label));
		node = ch_owners_child(owners, ch_node_named(place.node), owner);
	} else {
		ch_name holder = ch_names_add_safe(names, ch_type_name(step->holder));
		node = ch_owners_hop(owners, place.node, holder, owner);
	}
	node->member = node->member ? node->member : full_name;
	return node;
}

struct ch_place ch_owners_walk(struct ch_owners *owners, struct ch_place place,
                               const struct ch_access *last)
{
	if (!last)
		return place;
	place = ch_owners_walk(owners, place, last->before);
	if (!last->elements)
		return (struct ch_place){member_node(owners, place, last), true};
	struct ch_owner owner = {.kind = CH_OWNER_ELEMENTS,
	                         .label = ch_names_add(owners->names, last->elements)};
	// Containers can nest without end through std::any, or through pointers to pointers.
	if (place.node->depth - ch_node_named(place.node)->depth < 4)
		place.node = ch_owners_child(owners, place.node, owner);
	return place;
}

void ch_node_path(const struct ch_owners *owners, const struct ch_node *node, struct ch_text *path)
{
	if (!node->parent)
		return;
	ch_node_path(owners, node->parent, path);
	ch_owner_path_extend(path, ch_names_text(owners->names, node->owner.label));
}
