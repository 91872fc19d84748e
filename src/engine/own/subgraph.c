#include "src/engine/own/subgraph.h"

#include "base/parallel.h"

#include <string.h>

enum {
	SMALLEST_BUCKET_SHIFT = 13,
	MOST_BUCKETS = 512,
	FEWEST_SHARED = 1 << 17 // members and edges
};

static size_t word_count(const struct ch_graph *graph)
{
	return ch_vertex_count(graph) / 64 + 1;
}

void ch_subgraph_init(struct ch_subgraph *subgraph, const struct ch_graph *graph)
{
	*subgraph = (struct ch_subgraph){.members = ch_alloc(word_count(graph), sizeof(uint64_t))};
}

static void list_members(void *context, size_t first, size_t end)
{
	const struct ch_subgraph subgraph = *(const struct ch_subgraph *)context;
	ch_vertex *next = subgraph.vertices + subgraph.before[first / 64];
	for (size_t i = first / 64; i < end / 64; i++) {
		for (uint64_t bits = subgraph.members[i]; bits; bits &= bits - 1)
			*next++ = 64 * i + __builtin_ctzll(bits);
	}
}

static void number_members(struct ch_subgraph *subgraph, size_t words, unsigned jobs)
{
	subgraph->before = ch_alloc(words, sizeof(*subgraph->before));
	for (size_t i = 0; i < words; i++) {
		subgraph->before[i] = subgraph->count;
		subgraph->count += __builtin_popcountll(subgraph->members[i]);
	}
	subgraph->vertices = ch_alloc_column(subgraph->count, sizeof(ch_vertex));
	ch_parallel_stretches(subgraph->count < FEWEST_SHARED ? 1 : jobs, 64 * words, list_members,
	                      subgraph);
}

struct marking {
	struct ch_subgraph *subgraph;
	const struct ch_graph *graph;
};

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

// A stable sort by source, in two steps that each stay in the cache. The edges are first dealt to
// buckets of neighbouring sources, after a round that only counts. Until its bucket is sorted, an
// edge keeps the low bits of its source below its kind.
struct sorting {
	struct ch_subgraph subgraph;
	const struct ch_graph *graph;
	unsigned shift; // from a source to its bucket
	size_t buckets;
	size_t shares;    // of the first edges; the listed ones have as many again
	uint32_t *places; // by share and bucket: how many edges go there, and then where the next does
	size_t *kept; // by share of the listed edges: how many stay listed, at the start of that share
};

__attribute__((always_inline)) static inline void deal(const struct ch_subgraph *subgraph,
                                                       unsigned shift, uint32_t *places,
                                                       struct ch_edge edge, uint32_t reference)
{
	if (edge.source == CH_NO_VERTEX || !ch_subgraph_has(subgraph, edge.source))
		return;
	uint32_t source = ch_subgraph_index(subgraph, edge.source), at = places[source >> shift]++;
	if (!subgraph->edges)
		return;
	__builtin_prefetch(&subgraph->edges[at] + CH_CACHE_LINE / sizeof(*subgraph->edges));
	subgraph->edges[at] = (struct ch_row_edge){ch_subgraph_index(subgraph, edge.target),
	                                           edge.kind << shift | source % (1U << shift)};
	if (subgraph->reference)
		subgraph->reference[at] = reference;
}

static void deal_share(void *context, size_t share)
{
	struct sorting *sorting = context;
	// The stores cannot be taken to change these copies.
	const struct ch_subgraph subgraph = sorting->subgraph;
	const struct ch_graph graph = *sorting->graph;
	const unsigned shift = sorting->shift;
	uint32_t *places = sorting->places + share * sorting->buckets;
	const bool is_listed = share >= sorting->shares;
	const size_t count = is_listed ? graph.edges.count : subgraph.count;
	const size_t part = share % sorting->shares, end = count * (part + 1) / sorting->shares;
	size_t at = count * part / sorting->shares;
	for (; !is_listed && at < end; at++) {
		ch_vertex vertex = subgraph.vertices[at];
		struct ch_vertex_entry entry = *ch_entry(&graph, vertex);
		deal(&subgraph, shift, places,
		     (struct ch_edge){entry.holder, vertex, graph.arrivals.items[entry.arrival].kind},
		     graph.has_references ? ch_first_reference(&graph, vertex) : 0);
	}
	const size_t start = at;
	size_t kept = start;
	for (; at < end; at++) {
		const uint32_t reference = graph.has_references ? graph.edge_references.items[at] : 0;
		if (ch_subgraph_has(&subgraph, graph.edges.items[at].target)) {
			deal(&subgraph, shift, places, graph.edges.items[at], reference);
		} else if (subgraph.edges) {
			ch_graph_move_edge(&graph, at, kept++);
		}
	}
	if (is_listed)
		sorting->kept[part] = kept - start;
}

// Returns how many edges there are.
static uint32_t make_room(struct sorting *sorting)
{
	uint32_t end = 0;
	for (size_t bucket = 0; bucket < sorting->buckets; bucket++) {
		for (size_t share = 0; share < 2 * sorting->shares; share++) {
			uint32_t *place = &sorting->places[share * sorting->buckets + bucket];
			end += *place;
			*place = end - *place;
		}
	}
	return end;
}

static void sort_bucket(void *context, size_t bucket)
{
	const struct sorting *sorting = context;
	const struct ch_subgraph subgraph = sorting->subgraph;
	const unsigned shift = sorting->shift;
	const uint32_t *ends = sorting->places + (2 * sorting->shares - 1) * sorting->buckets;
	const uint32_t start = bucket ? ends[bucket - 1] : 0, count = ends[bucket] - start;
	const uint32_t mask = (1U << shift) - 1, low = bucket << shift;
	const uint32_t sources = CH_MIN(subgraph.count - low, mask + 1);
	uint32_t *first = subgraph.first + low;
	CH_AUTO_FREE struct ch_row_edge *dealt = ch_realloc(NULL, count, sizeof(*dealt));
	CH_AUTO_FREE uint32_t *references = NULL;
	for (uint32_t i = 0; i < count; i++) {
		dealt[i] = subgraph.edges[start + i];
		first[dealt[i].kind & mask]++;
	}
	if (subgraph.reference)
		references = memcpy(ch_realloc(NULL, count, sizeof(*references)),
		                    subgraph.reference + start, count * sizeof(*references));
	for (uint32_t i = 0, end = start; i < sources; i++)
		first[i] = end += first[i];
	for (uint32_t i = count; i--;) {
		uint32_t at = --first[dealt[i].kind & mask];
		subgraph.edges[at] = (struct ch_row_edge){dealt[i].target, dealt[i].kind >> shift};
		if (references)
			subgraph.reference[at] = references[i];
	}
}

static unsigned bucket_shift(const struct ch_subgraph *subgraph, const struct ch_graph *graph)
{
	unsigned shift = SMALLEST_BUCKET_SHIFT;
	while (subgraph->count >> shift > MOST_BUCKETS)
		shift++;
	return CH_MIN(shift, (unsigned)__builtin_clz(graph->kinds.count));
}

static void close_gaps(struct ch_graph *graph, const struct sorting *sorting)
{
	size_t kept = 0;
	for (size_t share = 0; share < sorting->shares; share++) {
		const size_t start = graph->edges.count * share / sorting->shares;
		for (size_t at = start; at < start + sorting->kept[share]; at++)
			ch_graph_move_edge(graph, at, kept++);
	}
	ch_graph_cut_edges(graph, kept);
}

void ch_subgraph_build(struct ch_subgraph *subgraph, struct ch_graph *graph, unsigned jobs)
{
	number_members(subgraph, word_count(graph), jobs);
	subgraph->blocks = ch_subgraph_index(subgraph, graph->blocks->count);
	if (graph->edges.count + subgraph->count >= UINT32_MAX - 2)
		ch_out_of_memory();
	jobs = subgraph->count + graph->edges.count < FEWEST_SHARED ? 1 : CH_MAX(jobs, 1);
	struct sorting sorting = {*subgraph, graph, bucket_shift(subgraph, graph), .shares = 4 * jobs};
	sorting.buckets = (subgraph->count >> sorting.shift) + 1;
	sorting.places = ch_alloc(2 * sorting.shares * sorting.buckets, sizeof(*sorting.places));
	sorting.kept = ch_alloc(sorting.shares, sizeof(*sorting.kept));
	ch_parallel_for(jobs, 2 * sorting.shares, deal_share, &sorting);
	uint32_t edges = make_room(&sorting);
	subgraph->first = ch_alloc_column(subgraph->count + 1ULL, sizeof(*subgraph->first));
	subgraph->first[subgraph->count] = edges;
	subgraph->edges =
	    ch_alloc_column_now(jobs, edges + 1ULL * CH_CACHE_LINE, sizeof(*subgraph->edges));
	if (graph->has_references)
		subgraph->reference = ch_alloc_column(edges, sizeof(*subgraph->reference));
	sorting.subgraph = *subgraph;
	ch_parallel_for(jobs, 2 * sorting.shares, deal_share, &sorting);
	close_gaps(graph, &sorting);
	ch_parallel_for(jobs, sorting.buckets, sort_bucket, &sorting);
	free(sorting.places);
	free(sorting.kept);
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
