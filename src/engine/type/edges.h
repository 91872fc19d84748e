// Adding vertices and edges to the graph.
#pragma once

#include "src/engine/type/places.h"

// What the edges of a place have in common when their target adds nothing but the rank.
struct ch_edge_kind ch_kind_for(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                                enum ch_rank rank);
uint32_t ch_kind_add(struct ch_scanner *scanner, struct ch_slot_place *place,
                     const struct ch_edge_kind *kind);
uint32_t ch_plain_kind_add(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                           enum ch_rank rank);

// The number of the kind that ch_kind_for gives.
static inline uint32_t ch_plain_kind(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                                     enum ch_rank rank)
{
	enum {
		RANK_BITS = 4
	};
	const unsigned which =
	    pointer->flags & CH_FROM_SPARE
	        ? 4 + (rank == CH_RANK_WORD)
	        : 2 * (rank == pointer->place->rank) + ((pointer->flags & CH_FROM_INFERRED) != 0);
	uint32_t *known = &pointer->place->plain_kinds[which];
	if (*known % (1 << RANK_BITS) != rank + 1) {
		uint32_t kind = ch_plain_kind_add(scanner, pointer, rank);
		if (!ch_may_fill_cache(!*known))
			return kind;
		*known = kind << RANK_BITS | (rank + 1);
	}
	return *known >> RANK_BITS;
}

// For an untyped word that goes on along a chain, and so adds no step.
uint32_t ch_like_kind(struct ch_scanner *scanner, const struct ch_pointer *pointer);

uint32_t ch_chain_at(struct ch_scanner *scanner, const struct ch_type *type, uint64_t offset);

uint32_t ch_arrival_add(struct ch_scanner *scanner, uint32_t kind, uint32_t type);

static inline uint32_t ch_arrival_for(struct ch_scanner *scanner, uint32_t kind, uint32_t type)
{
	uint64_t last = scanner->last_arrivals.items[kind];
	return last && last >> 32 == type ? (uint32_t)last : ch_arrival_add(scanner, kind, type);
}

static inline void ch_note_reference(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                                     ch_vertex target, uint32_t kind)
{
	struct ch_graph *graph = scanner->graph;
	if (graph->has_references && target < graph->blocks->count) {
		ch_will_change_own(&graph->references.items[pointer->reference].target);
		graph->references.items[pointer->reference].target = target;
		graph->references.items[pointer->reference].kind = kind;
	}
}

// Unreached blocks say nothing of the others.
static inline bool ch_is_settled(const struct ch_scanner *scanner,
                                 const struct ch_vertex_entry *entry)
{
	return scanner->is_among_unreached && entry->arrival && !entry->is_unreached;
}

static inline void ch_count_edge(struct ch_graph *graph, uint32_t kind)
{
	ch_will_change_own(&graph->counts.items[kind].all);
	graph->counts.items[kind].all++;
}

// For a vertex that has none yet. `pointer` may be NULL, for an unreached block.
void ch_add_first_edge(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       ch_vertex target, uint32_t kind, uint32_t type);
// The same for a block that the pointer gives the reading of this arrival.
void ch_add_confirmed_edge(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                           ch_block target, uint32_t kind, uint32_t arrival);
void ch_add_edge(struct ch_scanner *scanner, const struct ch_pointer *pointer, ch_vertex target,
                 uint32_t kind);
// For a plain pointer to a firm block, whatever the pointer says of its type. False if the edge
// could matter after all, and was not added.
bool ch_add_edge_to_firm(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         ch_block target);

// A stale word reaches nothing. If nothing else does either, the leak stage decides what it holds.
void ch_add_stale_word(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       ch_block target);

ch_vertex ch_add_vertex(struct ch_scanner *scanner);
void ch_set_waste(struct ch_scanner *scanner, ch_block block, uint64_t bytes);
