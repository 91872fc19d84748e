#include "src/engine/summary/edges.h"

// The references lie in the order of the scan, and not in that of the blocks.
enum {
	AHEAD = 16
};

static bool is_object(const struct ch_graph *graph, ch_vertex vertex)
{
	return vertex != CH_NO_VERTEX && vertex >= graph->blocks->count + graph->roots.count;
}

// The edge by which the first of a run of objects is owned. It shortens the way for later calls.
static struct ch_winner way_into_objects(struct ch_ownership *ownership, ch_vertex object)
{
	struct ch_winner *winners = ownership->winners, top = winners[object];
	while (is_object(ownership->graph, top.source))
		top = winners[top.source];
	while (is_object(ownership->graph, winners[object].source)) {
		ch_vertex above = winners[object].source;
		winners[object] = top;
		object = above;
	}
	return top;
}

// The owning references must form a forest. A pointer in an object lies in a pool, which may itself
// be owned through the pointer's target. The reference then starts at what leads to the object.
static uint32_t owning_reference(struct ch_ownership *ownership, ch_block block)
{
	struct ch_graph *graph = ownership->graph;
	struct ch_winner winner = ownership->winners[block], way = winner;
	if (winner.source == CH_NO_VERTEX)
		return UINT32_MAX;
	struct ch_reference reference = graph->references.items[winner.reference];
	if (is_object(graph, winner.source))
		way = way_into_objects(ownership, winner.source);
	ch_block source = way.source < graph->blocks->count ? way.source : CH_NO_BLOCK;
	if (reference.source == source)
		return winner.reference;
	if (reference.source != CH_NO_BLOCK && reference.source != block) {
		bool is_sibling = !is_object(graph, winner.source) &&
		                  ownership->winners[reference.source].source == winner.source;
		if (is_sibling || ownership->winners[reference.source].order < winner.order)
			return winner.reference;
	}
	reference.source = source;
	reference.offset = source == CH_NO_BLOCK ? 0 : graph->references.items[way.reference].offset;
	CH_PUSH(&graph->references, reference);
	return graph->references.count - 1;
}

static uint32_t node_of(struct ch_ownership *ownership, struct ch_map *nodes,
                        const struct ch_reference *reference)
{
	uint32_t class = ch_class_number(ownership, reference->holder);
	union ch_value *known = ch_map_at(nodes, ch_key_pair(class, reference->kind));
	if (!known->pointer)
		known->pointer = ch_node_of_edge(ownership, class, reference->kind);
	return ((const struct ch_owner_node *)known->pointer)->id;
}

// Bytes of text, padding and the stack often keep an old pointer, or a part of one. A block with no
// type has nothing but words to point with, so those that lead to a block's start are believed.
static bool is_weak(const struct ch_graph *graph, const struct ch_reference *reference,
                    const uint32_t *owning_references)
{
	enum ch_rank rank = graph->kinds.items[reference->kind].rank;
	if (rank < CH_RANK_WORD || owning_references[reference->target] == UINT32_MAX)
		return false;
	if (rank == CH_RANK_WORD && reference->source < graph->blocks->count &&
	    !graph->types.items[ch_arrival_of(graph, reference->source).type].name)
		return false;
	uint32_t owning_kind = graph->references.items[owning_references[reference->target]].kind;
	return graph->kinds.items[owning_kind].rank < rank;
}

// A counting sort by source. A block's pointers into itself are left out.
void ch_collect_edges(struct ch_ownership *ownership, struct ch_edges *edges)
{
	struct ch_graph *graph = ownership->graph;
	size_t count = graph->blocks->count;
	edges->owning_edge = ch_alloc_column(count, sizeof(*edges->owning_edge));
	for (ch_block block = 0; block < count; block++) {
		if (block + AHEAD < count && ownership->winners[block + AHEAD].source != CH_NO_VERTEX)
			__builtin_prefetch(
			    &graph->references.items[ownership->winners[block + AHEAD].reference]);
		edges->owning_edge[block] = owning_reference(ownership, block);
	}
	free(CH_MOVE(ownership->winners));

	edges->first = ch_alloc_column(count + 3, sizeof(*edges->first));
	CH_FOR_EACH (edge, &graph->references) {
		if ((size_t)(edge - graph->references.items) + AHEAD < graph->references.count)
			__builtin_prefetch(&edges->first[CH_MIN(edge[AHEAD].source, count) + 2], 1);
		if (edge->target == edge->source)
			edge->target = CH_NO_BLOCK;
		edge->source = CH_MIN(edge->source, count);
		edges->first[edge->source + 2] += edge->target != CH_NO_BLOCK;
	}
	for (size_t source = 0; source <= count; source++)
		edges->first[source + 2] += edges->first[source + 1];

	edges->count = edges->first[count + 2];
	edges->target = ch_alloc_column(edges->count, sizeof(*edges->target));
	edges->offset = ch_alloc_column(edges->count, sizeof(*edges->offset));
	edges->via = ch_alloc_column(edges->count, sizeof(*edges->via));
	CH_AUTO_MAP nodes = {0};
	CH_FOR_EACH (edge, &graph->references) {
		if ((size_t)(edge - graph->references.items) + AHEAD < graph->references.count) {
			__builtin_prefetch(&edges->first[edge[AHEAD].source + 1], 1);
			uint32_t soon = edges->first[edge[AHEAD / 2].source + 1];
			__builtin_prefetch(&edges->target[soon], 1);
			__builtin_prefetch(&edges->offset[soon], 1);
			__builtin_prefetch(&edges->via[soon], 1);
		}
		if (edge->target == CH_NO_BLOCK)
			continue;
		uint32_t at = edges->first[edge->source + 1]++;
		edges->target[at] = edge->target;
		edges->offset[at] = edge->offset;
		edges->via[at] = node_of(ownership, &nodes, edge);
		edge->offset = at;
		if (!is_weak(graph, edge, edges->owning_edge))
			continue;
		edges->is_weak = edges->is_weak ?: ch_alloc_column(edges->count, sizeof(*edges->is_weak));
		edges->is_weak[at] = true;
	}
	for (uint32_t *edge = edges->owning_edge; edge < edges->owning_edge + count; edge++) {
		if (edges->owning_edge + count - edge > AHEAD && edge[AHEAD] != UINT32_MAX)
			__builtin_prefetch(&graph->references.items[edge[AHEAD]]);
		if (*edge != UINT32_MAX)
			*edge = graph->references.items[*edge].offset;
	}
	CH_ARRAY_RELEASE(&graph->references);
}
