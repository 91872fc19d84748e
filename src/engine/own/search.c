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
	STANDING_KEYS = 4, // edges that agree in these tie, and only their names decide
};

#define NO_EDGE UINT32_MAX

struct queue {
	uint32_t source, kind; // the class of the sources
	bool is_outranked, is_waiting;
	uint32_t distance;
	uint32_t first; // of its edges
	struct ch_owner_node *node;
	uint64_t keys[KEYS];
	struct queue *next_free;
};

struct ch_search {
	struct ch_ownership *ownership;
	const struct ch_graph *graph;
	const struct ch_subgraph *subgraph;
	uint8_t *strongest;
	uint32_t *classes;   // by vertex; 0 for none yet
	uint16_t *standings; // by vertex: a hash of its edge's first keys; 0 once it is seen to tie
	uint32_t *next;      // by edge, in its queue
	uint32_t *sources;   // by edge, if winners are kept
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
	size_t edges = subgraph->first[subgraph->count];
	*search = (struct ch_search){
	    .ownership = ownership,
	    .graph = ownership->graph,
	    .subgraph = subgraph,
	    .strongest = ch_strongest_ranks(subgraph, ownership->ranks),
	    .classes = ch_alloc_column(subgraph->count, sizeof(uint32_t)),
	    .standings = ch_alloc_column(subgraph->count, sizeof(uint16_t)),
	    .next = ch_alloc_column(edges, sizeof(uint32_t)),
	    .sources = ownership->winners ? ch_alloc_column(edges, sizeof(uint32_t)) : NULL,
	    .last_queues = ch_alloc(ownership->graph->kinds.count, sizeof(struct queue *)),
	};
	return search;
}

void ch_search_finish(struct ch_search *search)
{
	struct ch_ownership *ownership = search->ownership;
	for (uint32_t i = 0; i < search->subgraph->count; i++) {
		ch_vertex vertex = search->subgraph->vertices[i];
		ch_entry(search->graph, vertex)->holder = search->classes[i];
		ownership->classes.items[search->classes[i]].count += vertex < search->graph->blocks->count;
	}
	free(search->strongest);
	free(search->classes);
	free(search->standings);
	free(search->next);
	free(search->sources);
	free(search->last_queues);
	CH_ARRAY_RELEASE(&search->heap);
	ch_map_release(&search->queues);
	ch_arena_release(&search->arena);
	free(search);
}

bool ch_search_has(const struct ch_search *search, uint32_t vertex)
{
	return search->classes[vertex];
}

enum ch_rank ch_search_strongest(const struct ch_search *search, uint32_t vertex)
{
	return search->strongest[vertex];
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
	    queue->is_outranked ? rank == CH_RANK_OPAQUE : CH_MIN(rank, CH_RANK_LINK),
	    ch_key_pair(queue->distance, !is_variable),
	    rank,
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
	                        .first = NO_EDGE,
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
			later->first = NO_EDGE;
			later->is_waiting = false;
			later->next_free = NULL;
			queue->next_free = queue; // it is replaced, and is free once it has been taken
			queue = ch_map_at(&search->queues, key)->pointer = later;
		}
		queue->distance = search->distance + 1;
		queue->keys[2] = ch_key_pair(queue->distance, queue->keys[2]);
	}
	return search->last_queues[kind] = queue;
}

static void settle(struct ch_search *search, uint32_t vertex, uint32_t class)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	const uint8_t *ranks = search->ownership->ranks;
	search->classes[vertex] = class;
	search->blocks += subgraph->vertices[vertex] < search->graph->blocks->count;
	enum ch_state state = search->ownership->classes.items[class].state;
	bool is_leaked = state == CH_STATE_LEAKED || state == CH_STATE_LEAKED_INDIRECT;
	for (uint32_t edge = subgraph->first[vertex]; edge < subgraph->first[vertex + 1]; edge++) {
		uint32_t target = subgraph->target[edge], kind = subgraph->kind[edge];
		// An edge to a settled vertex may still show a tie, unless it is outranked.
		bool outranked = is_outranked(ranks[kind], search->strongest[target]);
		if ((search->classes[target] &&
		     (ranks[kind] > search->strongest[target] || !search->standings[target])) ||
		    (is_leaked && ranks[kind] == CH_RANK_STALE))
			continue;
		struct queue *queue = queue_for(search, class, kind, outranked);
		search->next[edge] = queue->first;
		queue->first = edge;
		if (search->sources)
			search->sources[edge] = vertex;
		if (!queue->is_waiting)
			schedule(search, queue);
	}
}

static void note_winner(struct ch_search *search, uint32_t vertex, uint32_t edge)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	struct ch_ownership *ownership = search->ownership;
	if (!ownership->winners)
		return;
	struct ch_winner winner = {.source = CH_NO_VERTEX, .order = ++ownership->settled};
	if (edge != NO_EDGE) {
		winner.source = subgraph->vertices[search->sources[edge]];
		winner.reference = subgraph->reference[edge];
	}
	ownership->winners[subgraph->vertices[vertex]] = winner;
}

void ch_search_start_at(struct ch_search *search, uint32_t vertex, uint32_t class)
{
	if (search->classes[vertex])
		return;
	search->distance = 0;
	note_winner(search, vertex, NO_EDGE);
	settle(search, vertex, class);
}

static void note_tie(struct ch_search *search, const struct queue *queue, uint32_t vertex)
{
	struct ch_owner_node *owner =
	    search->ownership->classes.items[search->classes[vertex]].position.node;
	if (ch_node_named(owner) == ch_node_named(queue->node) ||
	    owner->path_hash == queue->node->path_hash)
		return;
	owner->ties += search->subgraph->vertices[vertex] < search->graph->blocks->count;
	search->standings[vertex] = 0;
}

// A container has an edge for each link to a node. The earliest link cannot lie behind that node.
static void prefer_earlier_reference(struct ch_search *search, uint32_t vertex, uint32_t edge,
                                     uint32_t first_order)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	if (!search->ownership->winners)
		return;
	struct ch_winner *winner = &search->ownership->winners[subgraph->vertices[vertex]];
	if (winner->order > first_order && winner->source == subgraph->vertices[search->sources[edge]])
		winner->reference = CH_MIN(winner->reference, subgraph->reference[edge]);
}

// Returns the queue as it was.
static struct queue empty_queue(struct ch_search *search, struct queue *waiting)
{
	struct queue queue = *waiting;
	waiting->first = NO_EDGE;
	if (waiting->next_free == waiting) {
		waiting->next_free = search->free_queues;
		search->free_queues = waiting;
	}
	return queue;
}

static void take(struct ch_search *search, const struct queue *queue)
{
	search->distance = queue->distance;
	uint16_t standing = ch_hash_bytes(queue->keys, STANDING_KEYS * sizeof(*queue->keys)) | 1;
	uint32_t type = UINT32_MAX, class = 0, first_order = search->ownership->settled;
	for (uint32_t edge = queue->first; edge != NO_EDGE; edge = search->next[edge]) {
		uint32_t target = search->subgraph->target[edge];
		if (search->classes[target]) {
			if (search->standings[target] == standing)
				note_tie(search, queue, target);
			prefer_earlier_reference(search, target, edge, first_order);
			continue;
		}
		uint32_t own = ch_arrival_of(search->graph, search->subgraph->vertices[target]).type;
		if (own != type)
			class = ch_class_after(search->ownership, queue->source, queue->kind, type = own);
		search->standings[target] = standing;
		note_winner(search, target, edge);
		settle(search, target, class);
	}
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
