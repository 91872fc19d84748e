#include "src/engine/own/ownership.h"

static bool is_same(const struct ch_class *a, const struct ch_class *b)
{
	return a->position.node == b->position.node && a->position.beside == b->position.beside &&
	       a->position.in_place == b->position.in_place && a->type == b->type &&
	       a->state == b->state && a->confidence == b->confidence &&
	       a->entry_link == b->entry_link && a->entry_offset == b->entry_offset;
}

uint32_t ch_class_add(struct ch_ownership *ownership, struct ch_class class)
{
	uint64_t hash = ch_key_pair(class.position.node->id, class.type) +
	                class.entry_offset * UINT64_C(0x9e3779b97f4a7c15);
	union ch_value *first = ch_map_at(&ownership->classes_by_hash, hash);
	for (uint32_t at = first->number; at; at = ownership->classes.items[at].next) {
		if (is_same(&ownership->classes.items[at], &class))
			return at;
	}
	if (ownership->classes.count >= CH_NO_VERTEX)
		ch_out_of_memory();
	class.name = ownership->graph->types.items[class.type].name;
	class.count = 0;
	class.next = first->number;
	CH_PUSH(&ownership->classes, class);
	return first->number = ownership->classes.count - 1;
}

// The link leads from one element of a chain to the next, not between a chain and its head. The
// elements of one list may be of several types, each with the link in another place.
static bool goes_along_chain(const struct ch_class *source, const struct ch_edge_kind *kind)
{
	return kind->is_link && !kind->from_outside &&
	       (kind->continues || (source->entry_link && source->entry_link == kind->target &&
	                            (source->entry_offset == kind->source_offset ||
	                             kind->source_offset == kind->target_offset)));
}

struct ch_owner_node *ch_node_of_edge(struct ch_ownership *ownership, uint32_t source,
                                      uint32_t kind)
{
	const struct ch_class *class = &ownership->classes.items[source];
	const struct ch_edge_kind *edge = &ownership->graph->kinds.items[kind];
	const struct ch_path_step *path = goes_along_chain(class, edge) ? edge->chain_path : edge->path;
	struct ch_owner_node *node = ch_owner_tree_walk(&ownership->tree, class->position, path).node;
	node->wants_hint |= edge->is_opaque && edge->rank == CH_RANK_OPAQUE;
	return node;
}

static struct ch_owner_node *stale_node(struct ch_ownership *ownership)
{
	if (!ownership->stale) {
		struct ch_owner owner = {.kind = CH_OWNER_GROUP,
		                         .label = ch_names_add(ownership->tree.names, "(stale pointer)")};
		ownership->stale = ch_owner_tree_add(&ownership->tree, NULL, owner,
		                                     (struct ch_origin){CH_BAND_MAPPING, UINT32_MAX, 0, 0});
	}
	return ownership->stale;
}

uint32_t ch_class_after(struct ch_ownership *ownership, uint32_t source, uint32_t kind,
                        uint32_t type)
{
	const struct ch_edge_kind *edge = &ownership->graph->kinds.items[kind];
	struct ch_class from = ownership->classes.items[source];
	struct ch_class class = {
	    .type = type,
	    .state = from.state == CH_STATE_LEAKED ? CH_STATE_LEAKED_INDIRECT : from.state,
	    .confidence = CH_MIN(from.confidence, edge->confidence),
	    .entry_link = edge->to_link ? edge->target : 0,
	    .entry_offset = edge->to_link ? edge->target_offset : 0,
	};
	if (edge->rank == CH_RANK_STALE && from.state == CH_STATE_REACHABLE) {
		class.position.node = stale_node(ownership);
		return ch_class_add(ownership, class);
	}
	if (ownership->ranks[kind] >= CH_RANK_REFERENCE)
		class.confidence = CH_MIN(class.confidence, CH_CONFIDENCE_INFERRED);
	class.position.node = ch_node_of_edge(ownership, source, kind);
	if (ownership->is_tied[kind]) {
		class.confidence = CH_CONFIDENCE_GUESS;
		class.position.node->has_twin_chain = true;
	}
	// A label says how these objects are held, so their members stay beneath it. A deeper level
	// still folds, at the label.
	if (edge->to_derived && !ch_node_named(class.position.node)->is_label)
		class.position.beside = ch_owner_tree_recursion(class.position.node, edge->target);
	if (!class.position.beside && class.position.node == from.position.node && edge->is_link)
		class.position.beside = from.position.beside;
	return ch_class_add(ownership, class);
}

void ch_name_short_arrays(struct ch_ownership *ownership)
{
	const struct ch_block_type *types = ownership->graph->types.items;
	CH_AUTO_MAP arrays = {0};
	CH_AUTO_MAP singles = {0};
	for (size_t i = 1; i < ownership->classes.count; i++) {
		const struct ch_class *class = &ownership->classes.items[i];
		const struct ch_block_type *type = &types[class->type];
		uint32_t node = class->position.node->id;
		if (class->count && type->is_proved_array)
			ch_map_at(&arrays, ch_key_pair(node, type->name))->number += class->count;
		if (class->count && type->array_name)
			ch_map_at(&singles, ch_key_pair(node, type->array_name))->number += class->count;
	}
	for (size_t i = 1; arrays.count && i < ownership->classes.count; i++) {
		struct ch_class *class = &ownership->classes.items[i];
		ch_name name = types[class->type].array_name;
		uint64_t key = ch_key_pair(class->position.node->id, name);
		if (name && class->count &&
		    4 * ch_map_get(&arrays, key).number >= ch_map_get(&singles, key).number)
			class->name = name;
	}
}
