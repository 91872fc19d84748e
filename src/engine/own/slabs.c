#include "src/engine/own/slabs.h"

ch_vertex ch_anchor_of(const struct ch_graph *graph, const struct ch_cut_slab *slab)
{
	ch_vertex own = graph->slab_vertices[slab - graph->pieces->slabs.items];
	if (slab->is_static)
		return CH_NO_VERTEX;
	if (own)
		return own;
	if (slab->is_inferred)
		return slab->first < slab->end ? slab->first : CH_NO_VERTEX;
	return slab->anchor ? ch_blocks_search(graph->blocks, slab->anchor) : CH_NO_VERTEX;
}

static ch_name name_with(struct ch_ownership *ownership, const char *before,
                         const struct ch_pool *pool, const char *after)
{
	CH_AUTO_FREE char *text = ch_format("%s%s%s", before, pool->name, after);
	return ch_names_add_safe(ownership->tree.names, text);
}

struct ch_class ch_class_of_pool(struct ch_ownership *ownership, const struct ch_pool *pool)
{
	struct ch_owner group = {.kind = CH_OWNER_GROUP, .label = name_with(ownership, "(", pool, ")")};
	return (struct ch_class){.position.node = ch_owner_tree_child(
	                             &ownership->tree, ownership->tree.nodes.items[0], group),
	                         .confidence = CH_CONFIDENCE_INFERRED};
}

static uint32_t type_of_slab(struct ch_ownership *ownership, struct ch_map *types,
                             const struct ch_cut_slab *slab)
{
	ch_name kind = name_with(ownership, "", slab->pool, " slab");
	struct ch_block_type type = {.name = slab->is_inferred ? slab->type_name : kind};
	type.class = type.name ? 0 : kind;
	union ch_value *known = ch_map_at(types, ch_key_pair(type.name, type.class));
	if (!known->number) {
		known->number = ownership->graph->types.count;
		CH_PUSH(&ownership->graph->types, type);
	}
	return known->number;
}

static uint32_t class_of_slab(struct ch_ownership *ownership, struct ch_map *types,
                              const struct ch_cut_slab *slab)
{
	const struct ch_graph *graph = ownership->graph;
	ch_vertex anchor = ch_anchor_of(graph, slab);
	bool is_within = anchor >= slab->first && anchor < slab->end;
	// It is only a header and one object.
	if (is_within && !slab->is_inferred && ch_piece_is_object(graph->pieces, anchor) &&
	    slab->end - slab->first == 1)
		return ch_class_number(ownership, anchor);
	struct ch_class class = anchor == CH_NO_VERTEX || !ch_class_number(ownership, anchor)
	                            ? ch_class_of_pool(ownership, slab->pool)
	                            : *ch_class_of(ownership, anchor);
	class.type = type_of_slab(ownership, types, slab);
	if (class.state == CH_STATE_LEAKED && !is_within)
		class.state = CH_STATE_LEAKED_INDIRECT;
	uint32_t number = ch_class_add(ownership, class);
	ownership->classes.items[number].count++;
	return number;
}

void ch_own_slabs(struct ch_ownership *ownership)
{
	const struct ch_pieces *pieces = ownership->graph->pieces;
	if (!pieces)
		return;
	CH_AUTO_MAP types = {0};
	ownership->slab_classes = ch_alloc(pieces->slabs.count, sizeof(*ownership->slab_classes));
	for (size_t i = 0; i < pieces->slabs.count; i++)
		ownership->slab_classes[i] = class_of_slab(ownership, &types, &pieces->slabs.items[i]);
}

uint32_t ch_class_of_malloc_block(const struct ch_ownership *ownership, ch_block block,
                                  uint64_t address)
{
	const struct ch_pieces *pieces = ownership->graph->pieces;
	const struct ch_cut_slab *slab = ch_slab_at(pieces, address);
	if (slab)
		return ownership->slab_classes[slab - pieces->slabs.items];
	return ch_class_number(ownership, pieces ? ch_blocks_search(&pieces->blocks, address) : block);
}
