// What a search does with one edge or vertex, whether it takes them singly or in slices.
#pragma once

#include "src/engine/own/queues.h"

enum {
	CH_EDGES_AHEAD = 24 // how many edges of a queue are prefetched
};

// Which word of an untyped block leads the way changes nothing for the variable or member above.
static inline const struct ch_owner_node *ch_declared_above(struct ch_owner_node *node)
{
	while (node->bare_steps && node->parent->bare_steps < node->bare_steps)
		node = node->parent;
	return ch_node_named(node);
}

// For an edge of the queue to a vertex that has its class.
static inline bool ch_is_tie(const struct ch_search *search, const struct ch_queue *queue,
                             struct ch_search_vertex vertex)
{
	if (vertex.standing != queue->standing)
		return false;
	struct ch_owner_node *owner = search->ownership->classes.items[vertex.class].position.node;
	return owner->path_hash != queue->node->path_hash &&
	       ch_declared_above(owner) != ch_declared_above(queue->node);
}

static inline void ch_look_for_tie(struct ch_search *search, const struct ch_queue *queue,
                                   uint32_t target)
{
	struct ch_search_vertex *vertex = &search->vertices[target];
	if (!ch_is_tie(search, queue, *vertex))
		return;
	search->ownership->classes.items[vertex->class].position.node->ties +=
	    target < search->subgraph->blocks;
	vertex->standing = 0;
}

static inline void ch_add_target(struct ch_search *search, struct ch_queue *queue, uint32_t target)
{
	if (!queue->is_waiting) {
		queue->edges = search->spare;
		search->spare = (ch_queue_edges){0};
		ch_queue_schedule(search, queue);
	}
	CH_PUSH(&queue->edges, target);
}

static inline void ch_give_class(struct ch_search *search, uint32_t vertex, uint32_t class)
{
	search->vertices[vertex].class = class;
	search->vertices[vertex].has_class = true;
	search->blocks += vertex < search->subgraph->blocks;
}

// An edge to a settled vertex may still show a tie, unless it is outranked.
static inline bool ch_may_matter(const struct ch_search *search, uint32_t source, uint32_t kind,
                                 struct ch_search_vertex target)
{
	enum ch_rank rank = search->ownership->ranks[kind];
	if (target.has_class && (rank > target.strongest || !target.standing))
		return false;
	const struct ch_class *class = &search->ownership->classes.items[source];
	return rank != CH_RANK_STALE ||
	       (class->state != CH_STATE_LEAKED && class->state != CH_STATE_LEAKED_INDIRECT);
}

static inline struct ch_recent_class *ch_recent_class(struct ch_search *search,
                                                      const struct ch_queue *queue, uint32_t type)
{
	return &search->recent[(queue->source * 31 + queue->kind * 7 + type) % CH_RECENT_CLASSES];
}

// The class that the queue gives a vertex of this type, or 0 if it has not been needed lately.
static inline uint32_t ch_known_class_of_target(struct ch_search *search,
                                                const struct ch_queue *queue, uint32_t type)
{
	const struct ch_recent_class *recent = ch_recent_class(search, queue, type);
	return recent->source == queue->source && recent->kind == queue->kind && recent->type == type
	           ? recent->class
	           : 0;
}

static inline uint32_t ch_class_of_target(struct ch_search *search, const struct ch_queue *queue,
                                          uint32_t type)
{
	uint32_t class = ch_known_class_of_target(search, queue, type);
	if (class)
		return class;
	class = ch_class_after(search->ownership, queue->source, queue->kind, type);
	*ch_recent_class(search, queue, type) =
	    (struct ch_recent_class){queue->source, queue->kind, type, class};
	return class;
}

// gcc would drop a call to a function that only prefetches.
__attribute__((always_inline)) static inline void ch_prefetch_beyond(const struct ch_search *search,
                                                                     uint32_t vertex)
{
	const struct ch_subgraph *subgraph = search->subgraph;
	for (uint32_t edge = subgraph->first[vertex];
	     edge < subgraph->first[vertex + 1] && edge - subgraph->first[vertex] < CH_EDGES_AHEAD;
	     edge++)
		__builtin_prefetch(&search->vertices[subgraph->edges[edge].target]);
}
