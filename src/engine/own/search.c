// This is Prim's method: taking the strongest edge each time gives every vertex a path whose
// weakest edge is as strong as it can be. Edges of one kind from one class are equal in all that
// the order looks at, so they wait in one queue and are taken together.
#include "src/engine/own/search.h"

#include "src/engine/own/ranks.h"

#include <string.h>

// How much an edge says of ownership, given the other edges to its target. Strongest first.
enum level {
	HOLDS,     // no edge to the target is stronger
	OPAQUE,    // the same for a `void *`
	LOCAL,     // the same for a plain pointer in a frame that is not main's, or a thread-local
	OUTRANKED, // it would hold, but a stronger edge leads there too
	BORROWS,
	WORDS, // two levels for each band: to a block's start, and into it
	STALE = WORDS + 2 * (CH_BAND_PARENT_THREADS + 1),
};

enum {
	KEYS = 12,
	AHEAD = 24,        // how many edges of a queue are prefetched
	STANDING_KEYS = 4, // edges that agree in these tie, and only their names decide
};

struct vertex {
	uint32_t class;    // until it has one, its type
	uint16_t standing; // a hash of its edge's first keys; 0 once it is seen to tie
	uint8_t strongest;
	bool has_class;
};

// The edges of a queue: each is its target, and if winners are kept, its source and its reference.
typedef CH_ARRAY(uint32_t) edge_list;

struct queue {
	uint32_t source, kind; // the class of the sources
	bool is_outranked, is_waiting;
	uint16_t standing;
	uint32_t distance;
	edge_list edges;
	struct ch_owner_node *node;
	uint64_t keys[KEYS];
	struct queue *next_free;
};

struct ch_search {
	struct ch_ownership *ownership;
	const struct ch_graph *graph;
	const struct ch_subgraph *subgraph;
	struct vertex *vertices;
	edge_list spare; // for the next queue that needs one
	CH_ARRAY(struct queue *) heap;
	struct ch_map queues;
	struct queue **last_queues; // by kind
	struct queue *free_queues;
	uint32_t distance; // of the queue that is being taken
	size_t blocks;
	struct ch_arena arena;
};

struct ch_search *ch_search_create(struct ch_ownership *ownership,
                                   const struct ch_subgraph *subgraph)
{
	struct ch_search *search = CH_NEW(struct ch_search);
	*search = (struct ch_search){
	    .ownership = ownership,
	    .graph = ownership->graph,
	    .subgraph = subgraph,
	    .vertices = ch_alloc_column(subgraph->count, sizeof(struct vertex)),
	    .last_queues = ch_alloc(ownership->graph->kinds.count, sizeof(struct queue *)),
	};
	CH_AUTO_FREE uint8_t *strongest = ch_strongest_ranks(subgraph, ownership->ranks);
	for (uint32_t i = 0; i < subgraph->count; i++)
		search->vertices[i] =
		    (struct vertex){.class = ch_arrival_of(search->graph, subgraph->vertices[i]).type,
		                    .strongest = strongest[i]};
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

static bool is_outranked(enum ch_rank rank, enum ch_rank strongest)
{
	return rank <= CH_RANK_POINTER ? strongest < rank
	                               : rank == CH_RANK_OPAQUE && strongest < CH_RANK_POINTER;
}

static unsigned level_of(enum ch_rank rank, bool outranked, enum ch_band band, bool is_variable)
{
	if (rank == CH_RANK_STALE)
		return STALE;
	if (rank >= CH_RANK_WORD)
		return WORDS + 2 * band + (rank == CH_RANK_INTERIOR);
	if (rank == CH_RANK_REFERENCE)
		return BORROWS;
	if (outranked)
		return OUTRANKED;
	if (is_variable && band == CH_BAND_LOCAL && rank >= CH_RANK_POINTER)
		return LOCAL;
	return rank == CH_RANK_OPAQUE ? OPAQUE : HOLDS;
}

static uint64_t hash_of_name(const struct ch_search *search, ch_name name)
{
	const char *text = ch_names_text(search->ownership->tree.names, name);
	return ch_hash_bytes(text, strlen(text));
}

static void set_standing(struct queue *queue)
{
	queue->standing = ch_hash_bytes(queue->keys, STANDING_KEYS * sizeof(*queue->keys)) | 1;
}

static void set_keys(struct ch_search *search, struct queue *queue)
{
	struct ch_ownership *ownership = search->ownership;
	const struct ch_owner_node *node = queue->node;
	const struct ch_class *source = &ownership->classes.items[queue->source];
	const struct ch_edge_kind *kind = &search->graph->kinds.items[queue->kind];
	enum ch_rank rank = ownership->ranks[queue->kind];
	bool is_variable = source->position.in_place;
	const uint64_t keys[KEYS] = {
	    ch_key_pair(level_of(rank, queue->is_outranked, node->origin.band, is_variable),
	                node->origin.band),
	    // A chain of untyped blocks stays whole.
	    queue->is_outranked ? rank == CH_RANK_OPAQUE
	    : kind->to_like     ? 0
	                        : CH_MIN(rank, CH_RANK_LINK),
	    ch_key_pair(queue->distance, !is_variable),
	    // A pointer to the whole beats one to a member that could be a link.
	    2 * rank + (rank == CH_RANK_POINTER && kind->target_offset),
	    node->origin.order,
	    ch_key_pair(node->depth, kind->offset),
	    node->path_hash,
	    ch_key_pair(CH_CONFIDENCE_DECLARED - CH_MIN(source->confidence, kind->confidence),
	                kind->target_offset),
	    source->position.node->path_hash + hash_of_name(search, source->name),
	    source->position.beside ? source->position.beside->path_hash : 0,
	    // The rest of what decides the target's class.
	    2 * (2 * hash_of_name(search, kind->target) + kind->to_derived) + kind->to_link,
	    2 * (hash_of_name(search, source->entry_link) + source->entry_offset) + kind->is_link,
	};
	memcpy(queue->keys, keys, sizeof(keys));
	set_standing(queue);
}

static bool comes_before(const struct queue *a, const struct queue *b)
{
	for (size_t i = 0; i < KEYS; i++) {
		if (a->keys[i] != b->keys[i])
			return a->keys[i] < b->keys[i];
	}
	return false;
}

static void schedule(struct ch_search *search, struct queue *queue)
{
	queue->is_waiting = true;
	CH_PUSH(&search->heap, queue);
	struct queue **heap = search->heap.items;
	size_t at = search->heap.count - 1;
	for (; at && comes_before(queue, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = queue;
}

static struct queue *take_first(struct ch_search *search)
{
	struct queue **heap = search->heap.items;
	size_t count = --search->heap.count, at = 0;
	struct queue *first = heap[0], *last = heap[count];
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	first->is_waiting = false;
	return first;
}

// An untyped edge adds no step to a path, so its distance is counted as it is found.
static bool counts_generations(const struct ch_search *search, uint32_t kind)
{
	enum ch_rank rank = search->graph->kinds.items[kind].rank;
	return rank == CH_RANK_OPAQUE || rank >= CH_RANK_WORD;
}

static struct queue *new_queue(struct ch_search *search, uint32_t source, uint32_t kind,
                               bool outranked)
{
	struct queue *queue = CH_ARENA_NEW(&search->arena, struct queue);
	*queue = (struct queue){.source = source,
	                        .kind = kind,
	                        .is_outranked = outranked,
	                        .node = ch_node_of_edge(search->ownership, source, kind)};
	const struct ch_owner_node *counted =
	    search->graph->kinds.items[kind].is_link
	        ? search->ownership->classes.items[source].position.node
	        : queue->node;
	queue->distance = counted->hops;
	set_keys(search, queue);
	return queue;
}

static struct queue *queue_for(struct ch_search *search, uint32_t source, uint32_t kind,
                               bool outranked)
{
	struct queue *queue = search->last_queues[kind];
	uint64_t key = ch_key_pair(source, 2 * kind + outranked);
	if (!queue || queue->source != source || queue->is_outranked != outranked)
		queue = ch_map_get(&search->queues, key).pointer;
	if (!queue)
		queue = ch_map_at(&search->queues, key)->pointer =
		    new_queue(search, source, kind, outranked);
	if (counts_generations(search, kind) && queue->distance != search->distance + 1) {
		if (queue->is_waiting) {
			struct queue *later = search->free_queues;
			search->free_queues = later ? later->next_free : NULL;
			later = later ? later : CH_ARENA_NEW(&search->arena, struct queue);
			*later = *queue;
			later->edges = (edge_list){0};
			later->is_waiting = false;
			later->next_free = NULL;
			queue->next_free = queue; // it is replaced, and is free once it has been taken
			queue = ch_map_at(&search->queues, key)->pointer = later;
		}
		queue->distance = search->distance + 1;
		queue->keys[2] = ch_key_pair(queue->distance, queue->keys[2]);
		set_standing(queue);
	}
	return search->last_queues[kind] = queue;
}

// Which word of an untyped block leads the way changes nothing for the variable or member above.
static const struct ch_owner_node *declared_above(struct ch_owner_node *node)
{
	while (node->bare_steps && node->parent->bare_steps < node->bare_steps)
		node = node->parent;
	return ch_node_named(node);
}

// For an edge of the queue to a vertex that has its class.
static void look_for_tie(struct ch_search *search, const struct queue *queue, uint32_t target)
{
	struct vertex *vertex = &search->vertices[target];
	if (vertex->standing != queue->standing)
		return;
	struct ch_owner_node *owner = search->ownership->classes.items[vertex->class].position.node;
	if (declared_above(owner) == declared_above(queue->node) ||
	    owner->path_hash == queue->node->path_hash)
		return;
	owner->ties += target < search->subgraph->blocks;
	vertex->standing = 0;
}

static void enqueue(struct ch_search *search, struct queue *queue, uint32_t source, uint32_t edge)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	if (!queue->is_waiting) {
		queue->edges = search->spare;
		search->spare = (edge_list){0};
		schedule(search, queue);
	}
	CH_PUSH(&queue->edges, subgraph->edges[edge].target);
	if (search->ownership->winners) {
		CH_PUSH(&queue->edges, subgraph->vertices[source]);
		CH_PUSH(&queue->edges, subgraph->reference[edge]);
	}
}

static void settle(struct ch_search *search, uint32_t vertex, uint32_t class)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	const uint8_t *ranks = search->ownership->ranks;
	search->vertices[vertex].class = class;
	search->vertices[vertex].has_class = true;
	search->blocks += vertex < subgraph->blocks;
	enum ch_state state = search->ownership->classes.items[class].state;
	bool is_leaked = state == CH_STATE_LEAKED || state == CH_STATE_LEAKED_INDIRECT;
	for (uint32_t edge = subgraph->first[vertex]; edge < subgraph->first[vertex + 1]; edge++) {
		uint32_t kind = subgraph->edges[edge].kind;
		struct vertex target = search->vertices[subgraph->edges[edge].target];
		// An edge to a settled vertex may still show a tie, unless it is outranked.
		if ((target.has_class && (ranks[kind] > target.strongest || !target.standing)) ||
		    (is_leaked && ranks[kind] == CH_RANK_STALE))
			continue;
		struct queue *queue =
		    queue_for(search, class, kind, is_outranked(ranks[kind], target.strongest));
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

// A container has an edge for each link to a node. The earliest link cannot lie behind that node.
static void note_edge(struct ch_search *search, const uint32_t *edge, uint32_t first_order)
{
	uint32_t target = edge[0], source = edge[1], reference = edge[2];
	struct ch_winner *winner = &search->ownership->winners[search->subgraph->vertices[target]];
	if (!search->vertices[target].has_class)
		note_winner(search, target, source, reference);
	else if (winner->order > first_order && winner->source == source)
		winner->reference = CH_MIN(winner->reference, reference);
}

// Returns the queue as it was.
static struct queue empty_queue(struct ch_search *search, struct queue *waiting)
{
	struct queue queue = *waiting;
	waiting->edges = (edge_list){0};
	if (waiting->next_free == waiting) {
		waiting->next_free = search->free_queues;
		search->free_queues = waiting;
	}
	return queue;
}

// Starts the three loads that lead from a target to the targets of its own edges, each for a target
// that is nearer its turn. gcc would drop a call to a function that only prefetches.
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
	if (search->vertices[near].has_class)
		return;
	for (uint32_t edge = subgraph->first[near];
	     edge < subgraph->first[near + 1] && edge - subgraph->first[near] < AHEAD; edge++)
		__builtin_prefetch(&search->vertices[subgraph->edges[edge].target]);
}

static void take(struct ch_search *search, const struct queue *queue)
{
	search->distance = queue->distance;
	uint32_t type = UINT32_MAX, class = 0, first_order = search->ownership->settled;
	size_t stride = search->ownership->winners ? 3 : 1;
	for (size_t at = 0; at < queue->edges.count; at += stride) {
		const uint32_t *edge = &queue->edges.items[at];
		if (at + AHEAD * stride < queue->edges.count)
			prefetch_targets(search, edge, stride);
		if (search->ownership->winners)
			note_edge(search, edge, first_order);
		struct vertex *target = &search->vertices[*edge];
		if (target->has_class) {
			look_for_tie(search, queue, *edge);
			continue;
		}
		if (target->class != type)
			class =
			    ch_class_after(search->ownership, queue->source, queue->kind, type = target->class);
		target->standing = queue->standing;
		settle(search, *edge, class);
	}
	free(search->spare.items);
	search->spare = queue->edges;
	search->spare.count = 0;
}

// Queues with equal keys are taken as one. Otherwise the heap's own order would decide whether an
// edge that the first brings to light gets ahead of the second.
size_t ch_search_run(struct ch_search *search)
{
	CH_ARRAY(struct queue) equals = {0};
	while (search->heap.count) {
		equals.count = 0;
		do
			CH_PUSH(&equals, empty_queue(search, take_first(search)));
		while (search->heap.count && !comes_before(equals.items, search->heap.items[0]));
		CH_FOR_EACH (queue, &equals)
			take(search, queue);
	}
	CH_ARRAY_RELEASE(&equals);
	return search->blocks;
}
