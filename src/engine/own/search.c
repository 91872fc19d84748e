// This is Prim's method: taking the strongest edge each time gives every vertex a path whose
// weakest edge is as strong as it can be. queues.c has the order.
#include "src/engine/own/search.h"

#include "base/parallel.h"
#include "src/engine/own/contests.h"
#include "src/engine/own/slices.h"
#include "src/engine/own/steps.h"

enum {
	STEPS_AHEAD = 8,
	FEWEST_SLICED = 1 << 14, // targets of a queue, or vertices to start at
	FEWEST_SHARED = 1 << 17, // vertices
	MOST_SHARES = 8
};

struct start {
	const struct ch_search *search;
	const uint8_t *strongest;
};

static void start_vertices(void *context, size_t first, size_t end)
{
	const struct start *start = context;
	const struct ch_search *search = start->search;
	for (size_t i = first; i < end; i++)
		search->vertices[i] = (struct ch_search_vertex){
		    .class = ch_arrival_of(search->graph, search->subgraph->vertices[i]).type,
		    .strongest = start->strongest[i]};
}

struct ch_search *ch_search_create(struct ch_ownership *ownership,
                                   const struct ch_subgraph *subgraph)
{
	struct ch_search *search = CH_NEW(struct ch_search);
	*search = (struct ch_search){
	    .ownership = ownership,
	    .graph = ownership->graph,
	    .subgraph = subgraph,
	    .vertices = ch_alloc_column(subgraph->count, sizeof(struct ch_search_vertex)),
	    .last_queues = ch_alloc(ownership->graph->kinds.count, sizeof(struct ch_queue *)),
	};
	CH_AUTO_FREE uint8_t *strongest =
	    ch_strongest_ranks(ownership->graph, subgraph, ownership->ranks, ownership->jobs);
	ch_parallel_stretches(ownership->jobs, subgraph->count, start_vertices,
	                      &(struct start){search, strongest});
	return search;
}

struct finish {
	const struct ch_search *search;
	size_t shares;
	uint32_t *counts[MOST_SHARES]; // of blocks, by class
};

static void write_classes(void *context, size_t share)
{
	const struct finish *finish = context;
	// The stores cannot be taken to change these copies.
	const struct ch_graph graph = *finish->search->graph;
	const struct ch_subgraph subgraph = *finish->search->subgraph;
	const struct ch_search_vertex *vertices = finish->search->vertices;
	uint32_t *counts = finish->counts[share];
	for (size_t i = subgraph.count * share / finish->shares,
	            end = subgraph.count * (share + 1) / finish->shares;
	     i < end; i++) {
		uint32_t class = vertices[i].has_class ? vertices[i].class : 0;
		ch_entry_set_class(ch_entry(&graph, subgraph.vertices[i]), class);
		counts[class] += i < subgraph.blocks;
	}
}

void ch_search_finish(struct ch_search *search)
{
	struct ch_ownership *ownership = search->ownership;
	struct finish finish = {.search = search, .shares = 1};
	if (search->subgraph->count >= FEWEST_SHARED)
		finish.shares = CH_MIN(CH_MAX(ownership->jobs, 1), MOST_SHARES);
	for (size_t share = 0; share < finish.shares; share++)
		finish.counts[share] = ch_alloc(ownership->classes.count, sizeof(uint32_t));
	ch_parallel_for(ownership->jobs, finish.shares, write_classes, &finish);
	for (size_t share = 0; share < finish.shares; share++) {
		for (size_t i = 0; i < ownership->classes.count; i++)
			ownership->classes.items[i].count += finish.counts[share][i];
		free(finish.counts[share]);
	}
	ch_slice_destroy(search->slice);
	free(search->vertices);
	free(search->last_queues);
	CH_ARRAY_RELEASE(&search->spare);
	CH_ARRAY_RELEASE(&search->heap);
	ch_map_release(&search->queues);
	ch_arena_release(&search->arena);
	free(search);
}

bool ch_search_has(const struct ch_search *search, uint32_t vertex)
{
	return search->vertices[vertex].has_class;
}

uint32_t ch_search_class(const struct ch_search *search, uint32_t vertex)
{
	return search->vertices[vertex].class;
}

enum ch_rank ch_search_strongest(const struct ch_search *search, uint32_t vertex)
{
	return search->vertices[vertex].strongest;
}

static void keep_as_spare(struct ch_search *search, ch_queue_edges edges)
{
	free(search->spare.items);
	search->spare = edges;
	search->spare.count = 0;
}

static void enqueue(struct ch_search *search, struct ch_queue *queue, uint32_t source,
                    uint32_t edge)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	ch_add_target(search, queue, subgraph->edges[edge].target);
	if (search->ownership->winners) {
		CH_PUSH(&queue->edges, subgraph->vertices[source]);
		CH_PUSH(&queue->edges, subgraph->reference[edge]);
	}
}

static void settle(struct ch_search *search, uint32_t vertex, uint32_t class)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	const uint8_t *ranks = search->ownership->ranks;
	ch_give_class(search, vertex, class);
	for (uint32_t edge = subgraph->first[vertex]; edge < subgraph->first[vertex + 1]; edge++) {
		uint32_t kind = subgraph->edges[edge].kind;
		struct ch_search_vertex target = search->vertices[subgraph->edges[edge].target];
		if (!ch_may_matter(search, class, kind, target))
			continue;
		struct ch_queue *queue =
		    ch_queue_for(search, class, kind, ch_is_outranked(ranks[kind], target.strongest));
		if (target.has_class)
			ch_look_for_tie(search, queue, subgraph->edges[edge].target);
		else
			enqueue(search, queue, vertex, edge);
	}
}

static void note_winner(struct ch_search *search, uint32_t vertex, ch_vertex source,
                        uint32_t reference)
{
	struct ch_ownership *ownership = search->ownership;
	ownership->winners[search->subgraph->vertices[vertex]] =
	    (struct ch_winner){source, reference, ++ownership->settled};
}

void ch_search_start_at(struct ch_search *search, uint32_t vertex, uint32_t class)
{
	if (search->vertices[vertex].has_class)
		return;
	search->distance = 0;
	if (search->ownership->winners)
		note_winner(search, vertex, CH_NO_VERTEX, 0);
	if (search->ownership->winners || ++search->starts < FEWEST_SLICED)
		settle(search, vertex, class);
	else
		ch_start_in_slice(search, vertex, class);
}

// A container has an edge for each link to a node. The one that was followed first cannot lie
// behind that node, and comes first here. Of those in one block, the lowest is taken.
static void note_edge(struct ch_search *search, const uint32_t *edge, uint32_t first_order)
{
	uint32_t target = edge[0], source = edge[1], reference = edge[2];
	const struct ch_reference *references = search->graph->references.items;
	struct ch_winner *winner = &search->ownership->winners[search->subgraph->vertices[target]];
	if (!search->vertices[target].has_class)
		note_winner(search, target, source, reference);
	else if (winner->order > first_order && winner->source == source &&
	         references[winner->reference].source == references[reference].source)
		winner->reference = CH_MIN(winner->reference, reference);
}

// Starts the three loads that lead from a target to the targets of its own edges, each for a target
// that is nearer its turn.
__attribute__((always_inline)) static inline void
prefetch_targets(const struct ch_search *search, const uint32_t *edges, size_t stride)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	uint32_t far = edges[CH_EDGES_AHEAD * stride], middle = edges[2 * CH_EDGES_AHEAD / 3 * stride],
	         near = edges[CH_EDGES_AHEAD / 3 * stride];
	__builtin_prefetch(&search->vertices[far]);
	__builtin_prefetch(&subgraph->first[far]);
	if (!search->vertices[middle].has_class)
		__builtin_prefetch(&subgraph->edges[subgraph->first[middle]]);
	if (!search->vertices[near].has_class)
		ch_prefetch_beyond(search, near);
}

// Along a chain nothing is known ahead, but elements that were made in one loop lie evenly apart.
__attribute__((always_inline)) static inline void prefetch_along(struct ch_search *search,
                                                                 uint32_t vertex)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	const uint32_t step = vertex - search->last_alone, far = vertex + 2 * STEPS_AHEAD * step;
	const uint32_t near = vertex + STEPS_AHEAD * step;
	if (step == search->last_step && far < subgraph->count && near < subgraph->count) {
		__builtin_prefetch(&search->vertices[far]);
		__builtin_prefetch(&subgraph->first[far]);
		__builtin_prefetch(&subgraph->edges[subgraph->first[near]]);
	}
	search->last_alone = vertex;
	search->last_step = step;
}

static inline void take_target(struct ch_search *search, const struct ch_queue *queue,
                               uint32_t vertex)
{
	struct ch_search_vertex *target = &search->vertices[vertex];
	if (target->has_class) {
		ch_look_for_tie(search, queue, vertex);
		return;
	}
	target->standing = queue->standing;
	settle(search, vertex, ch_class_of_target(search, queue, target->class));
}

// Along a chain, each edge puts the next in its own queue. That comes before all others for as long
// as none is scheduled, and so is kept out of the order meanwhile.
static void take_chain(struct ch_search *search, struct ch_queue *queue)
{
	const size_t scheduled = search->scheduled;
	search->distance = queue->distance;
	queue->is_waiting = true;
	while (queue->edges.count == 1 && search->scheduled == scheduled) {
		const uint32_t vertex = queue->edges.items[--queue->edges.count];
		prefetch_along(search, vertex);
		take_target(search, queue, vertex);
	}
	queue->is_waiting = false;
	if (queue->edges.count)
		ch_queue_schedule(search, queue);
	else
		keep_as_spare(search, ch_queue_empty(search, queue).edges);
}

static void take(struct ch_search *search, const struct ch_queue *queue)
{
	if (queue->edges.count == 1)
		prefetch_along(search, queue->edges.items[0]);
	search->distance = queue->distance;
	uint32_t first_order = search->ownership->settled;
	size_t stride = search->ownership->winners ? 3 : 1;
	for (size_t at = 0; at < queue->edges.count; at += stride) {
		const uint32_t *edge = &queue->edges.items[at];
		if (at + CH_EDGES_AHEAD * stride < queue->edges.count)
			prefetch_targets(search, edge, stride);
		if (search->ownership->winners)
			note_edge(search, edge, first_order);
		take_target(search, queue, *edge);
	}
}

static bool has_equal(const struct ch_search *search, const struct ch_queue *taken)
{
	return ch_queue_first(search) && !ch_queue_comes_before(taken, ch_queue_first(search));
}

// Queues with equal keys are taken as one. Otherwise the heap's own order would decide whether an
// edge that the first brings to light gets ahead of the second.
size_t ch_search_run(struct ch_search *search)
{
	if (search->slice)
		ch_slice_finish(search);
	search->starts = 0;
	CH_ARRAY(struct ch_queue) equals = {0};
	while (ch_queue_first(search)) {
		struct ch_queue *first = ch_queue_take_first(search);
		if (first->edges.count == 1 && !ch_counts_generations(search, first->kind) &&
		    !has_equal(search, first)) {
			take_chain(search, first);
			continue;
		}
		equals.count = 0;
		CH_PUSH(&equals, ch_queue_empty(search, first));
		while (has_equal(search, equals.items))
			CH_PUSH(&equals, ch_queue_empty(search, ch_queue_take_first(search)));
		CH_FOR_EACH (queue, &equals) {
			if (queue->edges.count >= FEWEST_SLICED && !search->ownership->winners)
				ch_take_in_slices(search, queue);
			else
				take(search, queue);
			keep_as_spare(search, queue->edges);
		}
	}
	CH_ARRAY_RELEASE(&equals);
	return search->blocks;
}
