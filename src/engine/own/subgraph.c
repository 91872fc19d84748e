#include "src/engine/own/subgraph.h"

#include "base/parallel.h"

enum {
	BATCH = 128,
	FEWEST_SHARED = 1 << 16 // members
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

struct marking {
	struct ch_subgraph *subgraph;
	const struct ch_graph *graph;
};

// A stretch has whole words of the bitmap.
static void mark_unreached(void *context, size_t first, size_t end)
{
	const struct marking *marking = context;
	for (size_t vertex = first; vertex < end; vertex++) {
		if (ch_entry(marking->graph, vertex)->is_unreached)
			ch_subgraph_add(marking->subgraph, vertex);
	}
}

void ch_subgraph_add_unreached(struct ch_subgraph *subgraph, const struct ch_graph *graph,
                               unsigned jobs)
{
	ch_parallel_stretches(jobs, ch_vertex_count(graph), mark_unreached,
	                      &(struct marking){subgraph, graph});
}

// A counting sort by source, whose first round only counts. Each thread reads all the edges, and
// sorts those of its share of the sources, which keeps their order. It works on batches, so that
// the misses of the cache overlap.
struct sorting {
	const struct ch_subgraph *subgraph;
	const struct ch_graph *graph;
	size_t shares;
	bool stores;
};

struct batch {
	struct ch_edge edges[BATCH];
	uint32_t references[BATCH];
};

static void sort_batch(const struct sorting *sorting, struct batch *batch, size_t listed)
{
	const struct ch_subgraph subgraph = *sorting->subgraph;
	uint32_t *const counters = subgraph.first + 2 - sorting->stores;
	uint32_t places[BATCH];
	size_t count = 0;
	for (size_t i = 0; i < listed; i++) {
		struct ch_edge edge = batch->edges[i];
		if (!ch_subgraph_has(&subgraph, edge.source) || !ch_subgraph_has(&subgraph, edge.target))
			continue;
		batch->edges[count] = edge;
		batch->references[count] = batch->references[i];
		places[count] = ch_subgraph_index(&subgraph, edge.source);
		__builtin_prefetch(&counters[places[count++]]);
	}
	for (size_t i = 0; i < count; i++)
		places[i] = counters[places[i]]++;
	if (!sorting->stores)
		return;
	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(&subgraph.edges[places[i]]);
	for (size_t i = 0; i < count; i++) {
		struct ch_edge edge = batch->edges[i];
		subgraph.edges[places[i]] =
		    (struct ch_row_edge){ch_subgraph_index(&subgraph, edge.target), edge.kind};
		if (subgraph.reference)
			subgraph.reference[places[i]] = batch->references[i];
	}
}

static ch_vertex start_of_share(const struct sorting *sorting, size_t share)
{
	const struct ch_subgraph *subgraph = sorting->subgraph;
	return share < sorting->shares ? subgraph->vertices[subgraph->count * share / sorting->shares]
	                               : CH_NO_VERTEX;
}

static void sort_share(void *context, size_t share)
{
	const struct sorting *sorting = context;
	const struct ch_graph graph = *sorting->graph;
	const ch_vertex low = start_of_share(sorting, share),
	                span = start_of_share(sorting, share + 1) - low;
	struct batch batch = {0};
	size_t count = 0;
	for (uint32_t i = 0; i < sorting->subgraph->count; i++) {
		ch_vertex vertex = sorting->subgraph->vertices[i];
		struct ch_vertex_entry entry = *ch_entry(&graph, vertex);
		batch.edges[count] =
		    (struct ch_edge){entry.holder, vertex, graph.arrivals.items[entry.arrival].kind};
		if (graph.has_references)
			batch.references[count] = ch_first_reference(&graph, vertex);
		count += entry.holder - low < span;
		if (count == BATCH) {
			sort_batch(sorting, &batch, count);
			count = 0;
		}
	}
	for (size_t i = 0; i < graph.edges.count; i++) {
		batch.edges[count] = graph.edges.items[i];
		if (graph.has_references)
			batch.references[count] = graph.edge_references.items[i];
		count += graph.edges.items[i].source - low < span;
		if (count == BATCH) {
			sort_batch(sorting, &batch, count);
			count = 0;
		}
	}
	sort_batch(sorting, &batch, count);
}

static void add_all(const struct ch_subgraph *subgraph, const struct ch_graph *graph, bool stores,
                    unsigned jobs)
{
	struct sorting sorting = {subgraph, graph,
	                          subgraph->count < FEWEST_SHARED ? 1 : CH_MAX(jobs, 1), stores};
	if (subgraph->count)
		ch_parallel_for(jobs, sorting.shares, sort_share, &sorting);
}

static bool leads_elsewhere(const struct ch_edge *edge, const void *subgraph)
{
	return !ch_subgraph_has(subgraph, edge->target);
}

void ch_subgraph_build(struct ch_subgraph *subgraph, struct ch_graph *graph, unsigned jobs)
{
	number_members(subgraph, word_count(graph));
	subgraph->blocks = ch_subgraph_index(subgraph, graph->blocks->count);
	if (graph->edges.count + subgraph->count >= UINT32_MAX - 2)
		ch_out_of_memory();
	subgraph->first = ch_alloc_column(subgraph->count + 2ULL, sizeof(*subgraph->first));
	add_all(subgraph, graph, false, jobs);
	for (uint32_t i = 0; i < subgraph->count; i++)
		subgraph->first[i + 2] += subgraph->first[i + 1];
	size_t edges = subgraph->first[subgraph->count + 1];
	subgraph->edges = ch_alloc_column(edges, sizeof(*subgraph->edges));
	if (graph->has_references)
		subgraph->reference = ch_alloc_column(edges, sizeof(*subgraph->reference));
	add_all(subgraph, graph, true, jobs);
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
