#include "src/engine/own/subgraph.h"

enum {
	BATCH = 64
};

static size_t word_count(const struct ch_graph *graph)
{
	return ch_vertex_count(graph) / 64 + 1;
}

void ch_subgraph_init(struct ch_subgraph *subgraph, const struct ch_graph *graph)
{
	*subgraph = (struct ch_subgraph){.members = ch_alloc(word_count(graph), sizeof(uint64_t))};
}

static void number_members(struct ch_subgraph *subgraph, size_t words)
{
	subgraph->before = ch_alloc(words, sizeof(*subgraph->before));
	for (size_t i = 0; i < words; i++) {
		subgraph->before[i] = subgraph->count;
		subgraph->count += __builtin_popcountll(subgraph->members[i]);
	}
	ch_vertex *next = subgraph->vertices = ch_alloc_column(subgraph->count, sizeof(ch_vertex));
	for (size_t i = 0; i < words; i++) {
		for (uint64_t bits = subgraph->members[i]; bits; bits &= bits - 1)
			*next++ = 64 * i + __builtin_ctzll(bits);
	}
}

// A counting sort by source, whose first round only counts. It works on batches, so that the
// misses of the cache overlap.
struct sorter {
	struct ch_subgraph *subgraph;
	bool stores;
	size_t count;
	struct {
		struct ch_edge edge;
		uint32_t reference;
	} batch[BATCH];
};

static void flush(struct sorter *sorter)
{
	struct ch_subgraph *subgraph = sorter->subgraph;
	uint32_t places[BATCH];
	size_t count = sorter->count;
	sorter->count = 0;
	for (size_t i = 0; i < count; i++) {
		places[i] = ch_subgraph_index(subgraph, sorter->batch[i].edge.source) + 2 - sorter->stores;
		__builtin_prefetch(&subgraph->first[places[i]]);
	}
	for (size_t i = 0; i < count; i++) {
		places[i] = subgraph->first[places[i]]++;
		if (sorter->stores)
			__builtin_prefetch(&subgraph->edges[places[i]]);
	}
	for (size_t i = 0; sorter->stores && i < count; i++) {
		struct ch_edge edge = sorter->batch[i].edge;
		subgraph->edges[places[i]] =
		    (struct ch_row_edge){ch_subgraph_index(subgraph, edge.target), edge.kind};
		if (subgraph->reference)
			subgraph->reference[places[i]] = sorter->batch[i].reference;
	}
}

static inline void add(struct sorter *sorter, struct ch_edge edge, uint32_t reference)
{
	if (edge.source == CH_NO_VERTEX || !ch_subgraph_has(sorter->subgraph, edge.source) ||
	    !ch_subgraph_has(sorter->subgraph, edge.target))
		return;
	sorter->batch[sorter->count].edge = edge;
	sorter->batch[sorter->count].reference = reference;
	if (++sorter->count == BATCH)
		flush(sorter);
}

static void add_all(struct ch_subgraph *subgraph, const struct ch_graph *graph, bool stores)
{
	struct sorter sorter = {.subgraph = subgraph, .stores = stores};
	bool has_references = graph->has_references;
	for (uint32_t i = 0; i < subgraph->count; i++) {
		ch_vertex vertex = subgraph->vertices[i];
		struct ch_edge edge = {ch_entry(graph, vertex)->holder, vertex,
		                       ch_arrival_of(graph, vertex).kind};
		add(&sorter, edge, has_references ? ch_first_reference(graph, vertex) : 0);
	}
	for (size_t i = 0; i < graph->edges.count; i++)
		add(&sorter, graph->edges.items[i], has_references ? graph->edge_references.items[i] : 0);
	flush(&sorter);
}

static bool leads_elsewhere(const struct ch_edge *edge, const void *subgraph)
{
	return !ch_subgraph_has(subgraph, edge->target);
}

void ch_subgraph_build(struct ch_subgraph *subgraph, struct ch_graph *graph)
{
	number_members(subgraph, word_count(graph));
	subgraph->blocks = ch_subgraph_index(subgraph, graph->blocks->count);
	if (graph->edges.count + subgraph->count >= UINT32_MAX - 2)
		ch_out_of_memory();
	subgraph->first = ch_alloc_column(subgraph->count + 2ULL, sizeof(*subgraph->first));
	add_all(subgraph, graph, false);
	for (uint32_t i = 0; i < subgraph->count; i++)
		subgraph->first[i + 2] += subgraph->first[i + 1];
	size_t edges = subgraph->first[subgraph->count + 1];
	subgraph->edges = ch_alloc_column(edges, sizeof(*subgraph->edges));
	if (graph->has_references)
		subgraph->reference = ch_alloc_column(edges, sizeof(*subgraph->reference));
	add_all(subgraph, graph, true);
	ch_graph_keep_edges(graph, leads_elsewhere, subgraph);
}

void ch_subgraph_release(struct ch_subgraph *subgraph)
{
	free(subgraph->members);
	free(subgraph->before);
	free(subgraph->vertices);
	free(subgraph->first);
	free(subgraph->edges);
	free(subgraph->reference);
}
