// The state of a search, and the queues in which its edges wait. Edges of one kind from one class
// are equal in all that the order looks at, so they wait in one queue and are taken together.
#pragma once

#include "src/engine/own/search.h"

enum {
	CH_QUEUE_KEYS = 12,
	CH_RECENT_CLASSES = 256,
};

struct ch_search_vertex {
	uint32_t class;    // until it has one, its type
	uint16_t standing; // a hash of its edge's first keys; 0 once it is seen to tie
	uint8_t strongest;
	bool has_class;
};

// The edges of a queue: each is its target, and if winners are kept, its source and its reference.
typedef CH_ARRAY(uint32_t) ch_queue_edges;

struct ch_queue {
	uint32_t source, kind; // the class of the sources
	bool is_outranked, is_waiting;
	uint16_t standing;
	uint32_t distance;
	ch_queue_edges edges;
	struct ch_owner_node *node;
	uint64_t keys[CH_QUEUE_KEYS];
	struct ch_queue *next_free;
};

struct ch_search {
	struct ch_ownership *ownership;
	const struct ch_graph *graph;
	const struct ch_subgraph *subgraph;
	struct ch_search_vertex *vertices;
	ch_queue_edges spare; // for the next queue that needs one
	// Along a chain, the queue that was taken last is the next again. It is kept out of the heap.
	struct ch_queue *front; // NULL, or one that comes before all the others
	CH_ARRAY(struct ch_queue *) heap;
	struct ch_map queues;
	struct ch_queue **last_queues; // by kind
	struct ch_queue *free_queues;
	uint32_t distance;              // of the queue that is being taken
	uint32_t last_alone, last_step; // the last target that had a queue to itself, and the way to it
	size_t blocks;
	size_t scheduled;       // counts the calls of ch_queue_schedule
	size_t starts;          // since the last run
	struct ch_slice *slice; // NULL until one is needed
	struct ch_arena arena;
	// By a hash of the first three.
	struct ch_recent_class {
		uint32_t source, kind, type, class;
	} recent[CH_RECENT_CLASSES];
};

static inline bool ch_is_outranked(enum ch_rank rank, enum ch_rank strongest)
{
	return rank <= CH_RANK_POINTER ? strongest < rank
	                               : rank == CH_RANK_OPAQUE && strongest < CH_RANK_POINTER;
}

// Made if it is new.
struct ch_queue *ch_queue_for(struct ch_search *search, uint32_t source, uint32_t kind,
                              bool outranked);
// The same without any change, and so NULL if one is needed.
const struct ch_queue *ch_queue_find(const struct ch_search *search, uint32_t source, uint32_t kind,
                                     bool outranked);

bool ch_queue_comes_before(const struct ch_queue *a, const struct ch_queue *b);
void ch_queue_schedule(struct ch_search *search, struct ch_queue *queue);
// NULL if none waits.
const struct ch_queue *ch_queue_first(const struct ch_search *search);
struct ch_queue *ch_queue_take_first(struct ch_search *search);
// Returns the queue as it was.
struct ch_queue ch_queue_empty(struct ch_search *search, struct ch_queue *waiting);

// An untyped edge adds no step to a path, so its distance is counted as it is found.
static inline bool ch_counts_generations(const struct ch_search *search, uint32_t kind)
{
	enum ch_rank rank = search->graph->kinds.items[kind].rank;
	return rank == CH_RANK_OPAQUE || rank >= CH_RANK_WORD;
}
