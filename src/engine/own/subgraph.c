#include "src/engine/own/subgraph.h"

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

// A counting sort by source. The first round only counts.
static inline void add(struct ch_subgraph *subgraph, struct ch_edge edge, uint32_t reference,
                       bool stores)
{
	if (edge.source == CH_NO_VERTEX || !ch_subgraph_has(subgraph, edge.source) ||
	    !ch_subgraph_has(subgraph, edge.target))
		return;
	uint32_t source = ch_subgraph_index(subgraph, edge.source);
	if (!stores) {
		subgraph->first[source + 2]++;
		return;
	}
	uint32_t at = subgraph->first[source + 1]++;
	subgraph->target[at] = ch_subgraph_index(subgraph, edge.target);
	subgraph->kind[at] = edge.kind;
	if (subgraph->reference)
		subgraph->reference[at] = reference;
}

static void add_all(struct ch_subgraph *subgraph, const struct ch_graph *graph, bool stores)
{
	bool has_references = graph->has_references;
	for (uint32_t i = 0; i < subgraph->count; i++) {
		ch_vertex vertex = subgraph->vertices[i];
		struct ch_edge edge = {ch_entry(graph, vertex)->holder, vertex,
		                       ch_arrival_of(graph, vertex).kind};
		add(subgraph, edge, has_references ? ch_first_reference(graph, vertex) : 0, stores);
	}
	for (size_t i = 0; i < graph->edges.count; i++)
		add(subgraph, graph->edges.items[i], has_references ? graph->edge_references.items[i] : 0,
		    stores);
}

void ch_subgraph_build(struct ch_subgraph *subgraph, const struct ch_graph *graph)
{
	number_members(subgraph, word_count(graph));
	if (graph->edges.count + subgraph->count >= UINT32_MAX)
		ch_out_of_memory();
	subgraph->first = ch_alloc_column(subgraph->count + 2ULL, sizeof(*subgraph->first));
	add_all(subgraph, graph, false);
	for (uint32_t i = 0; i < subgraph->count; i++)
		subgraph->first[i + 2] += subgraph->first[i + 1];
	size_t edges = subgraph->first[subgraph->count + 1];
	subgraph->target = ch_alloc_column(edges, sizeof(*subgraph->target));
	subgraph->kind = ch_alloc_column(edges, sizeof(*subgraph->kind));
	if (graph->has_references)
		subgraph->reference = ch_alloc_column(edges, sizeof(*subgraph->reference));
	add_all(subgraph, graph, true);
}

void ch_subgraph_release(struct ch_subgraph *subgraph)
{
	free(subgraph->members);
	free(subgraph->before);
	free(subgraph->vertices);
	free(subgraph->first);
	free(subgraph->target);
	free(subgraph->kind);
	free(subgraph->reference);
}
