// This is Prim's method: taking the strongest edge each time gives every vertex a path whose
// weakest edge is as strong as it can be. queues.c has the order.
#include "src/engine/own/search.h"

#include "base/parallel.h"
#include "src/engine/own/contests.h"
#include "src/engine/own/queues.h"

enum {
	AHEAD = 24, // how many edges of a queue are prefetched
	STEPS_AHEAD = 8,
	// A long queue is taken in slices, and threads share the edges that leave each.
	LONG_QUEUE = 1 << 14,
	TASK = 1 << 12,
	TASKS = 32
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

void ch_search_finish(struct ch_search *search)
{
	for (uint32_t i = 0; i < search->subgraph->count; i++) {
		uint32_t class = search->vertices[i].has_class ? search->vertices[i].class : 0;
		ch_entry_set_class(ch_entry(search->graph, search->subgraph->vertices[i]), class);
		search->ownership->classes.items[class].count += i < search->subgraph->blocks;
	}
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

// Which word of an untyped block leads the way changes nothing for the variable or member above.
static const struct ch_owner_node *declared_above(struct ch_owner_node *node)
{
	while (node->bare_steps && node->parent->bare_steps < node->bare_steps)
		node = node->parent;
	return ch_node_named(node);
}

// For an edge of the queue to a vertex that has its class.
static inline bool is_tie(const struct ch_search *search, const struct ch_queue *queue,
                          struct ch_search_vertex vertex)
{
	if (vertex.standing != queue->standing)
		return false;
	struct ch_owner_node *owner = search->ownership->classes.items[vertex.class].position.node;
	return owner->path_hash != queue->node->path_hash &&
	       declared_above(owner) != declared_above(queue->node);
}

static void look_for_tie(struct ch_search *search, const struct ch_queue *queue, uint32_t target)
{
	struct ch_search_vertex *vertex = &search->vertices[target];
	if (!is_tie(search, queue, *vertex))
		return;
	search->ownership->classes.items[vertex->class].position.node->ties +=
	    target < search->subgraph->blocks;
	vertex->standing = 0;
}

static inline void add_target(struct ch_search *search, struct ch_queue *queue, uint32_t target)
{
	if (!queue->is_waiting) {
		queue->edges = search->spare;
		search->spare = (ch_queue_edges){0};
		ch_queue_schedule(search, queue);
	}
	CH_PUSH(&queue->edges, target);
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
	add_target(search, queue, subgraph->edges[edge].target);
	if (search->ownership->winners) {
		CH_PUSH(&queue->edges, subgraph->vertices[source]);
		CH_PUSH(&queue->edges, subgraph->reference[edge]);
	}
}

static void set_class(struct ch_search *search, uint32_t vertex, uint32_t class)
{
	search->vertices[vertex].class = class;
	search->vertices[vertex].has_class = true;
	search->blocks += vertex < search->subgraph->blocks;
}

// An edge to a settled vertex may still show a tie, unless it is outranked.
static inline bool may_matter(const struct ch_search *search, uint32_t source, uint32_t kind,
                              struct ch_search_vertex target)
{
	enum ch_rank rank = search->ownership->ranks[kind];
	if (target.has_class && (rank > target.strongest || !target.standing))
		return false;
	const struct ch_class *class = &search->ownership->classes.items[source];
	return rank != CH_RANK_STALE ||
	       (class->state != CH_STATE_LEAKED && class->state != CH_STATE_LEAKED_INDIRECT);
}

static void settle(struct ch_search *search, uint32_t vertex, uint32_t class)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	const uint8_t *ranks = search->ownership->ranks;
	set_class(search, vertex, class);
	for (uint32_t edge = subgraph->first[vertex]; edge < subgraph->first[vertex + 1]; edge++) {
		uint32_t kind = subgraph->edges[edge].kind;
		struct ch_search_vertex target = search->vertices[subgraph->edges[edge].target];
		if (!may_matter(search, class, kind, target))
			continue;
		struct ch_queue *queue =
		    ch_queue_for(search, class, kind, ch_is_outranked(ranks[kind], target.strongest));
		if (target.has_class)
			look_for_tie(search, queue, subgraph->edges[edge].target);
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
	settle(search, vertex, class);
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

// gcc would drop a call to a function that only prefetches.
__attribute__((always_inline)) static inline void prefetch_beyond(const struct ch_search *search,
                                                                  uint32_t vertex)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	for (uint32_t edge = subgraph->first[vertex];
	     edge < subgraph->first[vertex + 1] && edge - subgraph->first[vertex] < AHEAD; edge++)
		__builtin_prefetch(&search->vertices[subgraph->edges[edge].target]);
}

// Starts the three loads that lead from a target to the targets of its own edges, each for a target
// that is nearer its turn.
__attribute__((always_inline)) static inline void
prefetch_targets(const struct ch_search *search, const uint32_t *edges, size_t stride)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	uint32_t far = edges[AHEAD * stride], middle = edges[2 * AHEAD / 3 * stride],
	         near = edges[AHEAD / 3 * stride];
	__builtin_prefetch(&search->vertices[far]);
	__builtin_prefetch(&subgraph->first[far]);
	if (!search->vertices[middle].has_class)
		__builtin_prefetch(&subgraph->edges[subgraph->first[middle]]);
	if (!search->vertices[near].has_class)
		prefetch_beyond(search, near);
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

static inline uint32_t class_after(struct ch_search *search, const struct ch_queue *queue,
                                   uint32_t type)
{
	struct ch_recent_class *recent =
	    &search->recent[(queue->source * 31 + queue->kind * 7 + type) % CH_RECENT_CLASSES];
	if (recent->source != queue->source || recent->kind != queue->kind || recent->type != type)
		*recent = (struct ch_recent_class){
		    queue->source, queue->kind, type,
		    ch_class_after(search->ownership, queue->source, queue->kind, type)};
	return recent->class;
}

static inline void take_target(struct ch_search *search, const struct ch_queue *queue,
                               uint32_t vertex)
{
	struct ch_search_vertex *target = &search->vertices[vertex];
	if (target->has_class) {
		look_for_tie(search, queue, vertex);
		return;
	}
	target->standing = queue->standing;
	settle(search, vertex, class_after(search, queue, target->class));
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
		if (at + AHEAD * stride < queue->edges.count)
			prefetch_targets(search, edge, stride);
		if (search->ownership->winners)
			note_edge(search, edge, first_order);
		take_target(search, queue, *edge);
	}
}

// An edge that leaves a slice, and is to be queued or may show a tie.
struct lead {
	uint32_t source; // its class
	uint32_t kind : 30, is_outranked : 1, has_class : 1;
	uint32_t target;
};

struct settled {
	uint32_t vertex, class;
};

struct slice {
	const struct ch_search *search;
	CH_ARRAY(struct settled) settled;
	struct leads {
		struct lead *items;
		size_t count, capacity;
	} leads[TASKS];
};

static void find_leads(void *context, size_t task)
{
	struct slice *slice = context;
	const struct ch_search *search = slice->search;
	const struct ch_subgraph subgraph = *search->subgraph;
	const struct settled *settled = slice->settled.items;
	const size_t end = CH_MIN((task + 1) * TASK, slice->settled.count);
	struct leads leads = slice->leads[task];
	leads.count = 0;
	const struct ch_queue *queue = NULL;
	for (size_t at = task * TASK; at < end; at++) {
		if (at + AHEAD < end) {
			__builtin_prefetch(&subgraph.first[settled[at + AHEAD].vertex]);
			__builtin_prefetch(&subgraph.edges[subgraph.first[settled[at + 2 * AHEAD / 3].vertex]]);
			prefetch_beyond(search, settled[at + AHEAD / 3].vertex);
		}
		const uint32_t vertex = settled[at].vertex, class = settled[at].class;
		for (uint32_t edge = subgraph.first[vertex]; edge < subgraph.first[vertex + 1]; edge++) {
			const uint32_t kind = subgraph.edges[edge].kind;
			const struct ch_search_vertex target = search->vertices[subgraph.edges[edge].target];
			if (!may_matter(search, class, kind, target))
				continue;
			bool outranked = ch_is_outranked(search->ownership->ranks[kind], target.strongest);
			if (!queue || queue->source != class || queue->kind != kind ||
			    queue->is_outranked != outranked)
				queue = ch_queue_find(search, class, kind, outranked);
			if (!target.has_class || !queue || is_tie(search, queue, target))
				CH_PUSH(&leads, (struct lead){class, kind, outranked, target.has_class,
				                              subgraph.edges[edge].target});
		}
	}
	slice->leads[task] = leads;
}

static void finish_slice(struct ch_search *search, struct slice *slice)
{
	const size_t tasks = (slice->settled.count + TASK - 1) / TASK;
	ch_parallel_for(search->ownership->jobs, tasks, find_leads, slice);
	struct ch_queue *queue = NULL;
	for (size_t task = 0; task < tasks; task++) {
		CH_FOR_EACH (lead, &slice->leads[task]) {
			if (!queue || queue->source != lead->source || queue->kind != lead->kind ||
			    queue->is_outranked != lead->is_outranked)
				queue = ch_queue_for(search, lead->source, lead->kind, lead->is_outranked);
			if (lead->has_class)
				look_for_tie(search, queue, lead->target);
			else
				add_target(search, queue, lead->target);
		}
	}
	slice->settled.count = 0;
}

// Puts the targets in order, each once, so that they and their edges are read in one sweep.
static void sort_targets(const struct ch_search *search, ch_queue_edges *targets)
{
	const size_t words = search->subgraph->count / 64 + 1;
	if (targets->count < words)
		return;
	CH_AUTO_FREE uint64_t *bitmap = ch_alloc(words, sizeof(*bitmap));
	for (size_t i = 0; i < targets->count; i++)
		bitmap[targets->items[i] / 64] |= UINT64_C(1) << targets->items[i] % 64;
	uint32_t *next = targets->items;
	for (size_t word = 0; word < words; word++) {
		for (uint64_t bits = bitmap[word]; bits; bits &= bits - 1)
			*next++ = 64 * word + __builtin_ctzll(bits);
	}
	targets->count = next - targets->items;
}

// As `take`, where no winners are kept.
static void take_in_slices(struct ch_search *search, struct ch_queue *queue)
{
	sort_targets(search, &queue->edges);
	search->distance = queue->distance;
	struct slice slice = {.search = search};
	const uint32_t *targets = queue->edges.items;
	for (size_t at = 0, count = queue->edges.count; at < count; at++) {
		__builtin_prefetch(&search->vertices[targets[CH_MIN(at + 2 * AHEAD, count - 1)]]);
		struct ch_search_vertex *target = &search->vertices[targets[at]];
		if (target->has_class) {
			look_for_tie(search, queue, targets[at]);
			continue;
		}
		const uint32_t class = class_after(search, queue, target->class);
		target->standing = queue->standing;
		set_class(search, targets[at], class);
		CH_PUSH(&slice.settled, (struct settled){targets[at], class});
		if (slice.settled.count == TASKS * TASK)
			finish_slice(search, &slice);
	}
	finish_slice(search, &slice);
	CH_ARRAY_RELEASE(&slice.settled);
	for (size_t task = 0; task < TASKS; task++)
		CH_ARRAY_RELEASE(&slice.leads[task]);
}

static bool has_equal(const struct ch_search *search, const struct ch_queue *taken)
{
	return ch_queue_first(search) && !ch_queue_comes_before(taken, ch_queue_first(search));
}

// Queues with equal keys are taken as one. Otherwise the heap's own order would decide whether an
// edge that the first brings to light gets ahead of the second.
size_t ch_search_run(struct ch_search *search)
{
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
			if (queue->edges.count >= LONG_QUEUE && !search->ownership->winners)
				take_in_slices(search, queue);
			else
				take(search, queue);
			keep_as_spare(search, queue->edges);
		}
	}
	CH_ARRAY_RELEASE(&equals);
	return search->blocks;
}
