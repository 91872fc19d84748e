#include "src/engine/own/queues.h"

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
	STANDING_KEYS = 4 // edges that agree in these tie, and only their names decide
};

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

static void set_standing(struct ch_queue *queue)
{
	queue->standing = ch_hash_bytes(queue->keys, STANDING_KEYS * sizeof(*queue->keys)) | 1;
}

static void set_keys(struct ch_search *search, struct ch_queue *queue)
{
	struct ch_ownership *ownership = search->ownership;
	const struct ch_owner_node *node = queue->node;
	const struct ch_class *source = &ownership->classes.items[queue->source];
	const struct ch_edge_kind *kind = &search->graph->kinds.items[queue->kind];
	enum ch_rank rank = ownership->ranks[queue->kind];
	bool is_variable = source->position.in_place;
	const uint64_t keys[CH_QUEUE_KEYS] = {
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

bool ch_queue_comes_before(const struct ch_queue *a, const struct ch_queue *b)
{
	for (size_t i = 0; i < CH_QUEUE_KEYS; i++) {
		if (a->keys[i] != b->keys[i])
			return a->keys[i] < b->keys[i];
	}
	return false;
}

static void add_to_heap(struct ch_search *search, struct ch_queue *queue)
{
	CH_PUSH(&search->heap, queue);
	struct ch_queue **heap = search->heap.items;
	size_t at = search->heap.count - 1;
	for (; at && ch_queue_comes_before(queue, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = queue;
}

const struct ch_queue *ch_queue_first(const struct ch_search *search)
{
	return search->front || !search->heap.count ? search->front : search->heap.items[0];
}

void ch_queue_schedule(struct ch_search *search, struct ch_queue *queue)
{
	queue->is_waiting = true;
	search->scheduled++;
	const struct ch_queue *first = ch_queue_first(search);
	if (first && !ch_queue_comes_before(queue, first)) {
		add_to_heap(search, queue);
		return;
	}
	if (search->front)
		add_to_heap(search, search->front);
	search->front = queue;
}

static struct ch_queue *take_from_heap(struct ch_search *search)
{
	struct ch_queue **heap = search->heap.items;
	size_t count = --search->heap.count, at = 0;
	struct ch_queue *first = heap[0], *last = heap[count];
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && ch_queue_comes_before(heap[child + 1], heap[child]);
		if (!ch_queue_comes_before(heap[child], last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return first;
}

struct ch_queue *ch_queue_take_first(struct ch_search *search)
{
	struct ch_queue *first = search->front ? CH_MOVE(search->front) : take_from_heap(search);
	first->is_waiting = false;
	return first;
}

static struct ch_queue *new_queue(struct ch_search *search, uint32_t source, uint32_t kind,
                                  bool outranked)
{
	struct ch_queue *queue = CH_ARENA_NEW(&search->arena, struct ch_queue);
	*queue = (struct ch_queue){.source = source,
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

struct ch_queue *ch_queue_for(struct ch_search *search, uint32_t source, uint32_t kind,
                              bool outranked)
{
	struct ch_queue *queue = search->last_queues[kind];
	uint64_t key = ch_key_pair(source, 2 * kind + outranked);
	if (!queue || queue->source != source || queue->is_outranked != outranked)
		queue = ch_map_get(&search->queues, key).pointer;
	if (!queue)
		queue = ch_map_at(&search->queues, key)->pointer =
		    new_queue(search, source, kind, outranked);
	if (ch_counts_generations(search, kind) && queue->distance != search->distance + 1) {
		if (queue->is_waiting) {
			struct ch_queue *later = search->free_queues;
			search->free_queues = later ? later->next_free : NULL;
			later = later ? later : CH_ARENA_NEW(&search->arena, struct ch_queue);
			*later = *queue;
			later->edges = (ch_queue_edges){0};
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

const struct ch_queue *ch_queue_find(const struct ch_search *search, uint32_t source, uint32_t kind,
                                     bool outranked)
{
	const struct ch_queue *queue =
	    ch_map_get(&search->queues, ch_key_pair(source, 2 * kind + outranked)).pointer;
	return queue &&
	               (!ch_counts_generations(search, kind) || queue->distance == search->distance + 1)
	           ? queue
	           : NULL;
}

struct ch_queue ch_queue_empty(struct ch_search *search, struct ch_queue *waiting)
{
	struct ch_queue queue = *waiting;
	waiting->edges = (ch_queue_edges){0};
	if (waiting->next_free == waiting) {
		waiting->next_free = search->free_queues;
		search->free_queues = waiting;
	}
	return queue;
}
