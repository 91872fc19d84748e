// A vertex is firm when containers and smart pointers lead to it all the way from a global, or from
// a block that a global points to. No plain pointer in the heap could take it from them, so such
// edges are only counted. In a large C++ heap that is most of the edges that are not first ones.
// Nor can an untyped word take a vertex from a path that has none.
#include "src/engine/type/edges.h"

struct ch_edge_kind ch_kind_for(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                                enum ch_rank rank)
{
	const struct ch_slot_place *place = pointer->place;
	struct ch_edge_kind kind;
	memset(&kind, 0, sizeof(kind)); // it is hashed with its padding
	kind.path = place->path;
	kind.rank = rank;
	kind.offset = CH_MIN(place->slot->offset, UINT32_MAX);
	kind.member = place->context.member;
	kind.levels = place->context.levels;
	kind.is_opaque = place->slot->kind == CH_SLOT_OPAQUE && place->slot->rank == CH_RANK_OPAQUE;
	kind.is_stranger = place->target && rank >= CH_RANK_WORD && !(pointer->flags & CH_FROM_SPARE);
	if (place->target && rank < CH_RANK_WORD) {
		kind.target = ch_catalog_name(scanner->catalog, place->target);
		kind.to_derived = ch_facts_of(scanner, place->target)->is_polymorphic;
		kind.is_plain =
		    !place->slot->link && (rank == CH_RANK_POINTER || rank == CH_RANK_COLLECTION);
	}
	if (rank > CH_RANK_WORD || pointer->flags & CH_FROM_SPARE)
		kind.confidence = CH_CONFIDENCE_GUESS;
	else if (rank >= CH_RANK_REFERENCE || pointer->flags & CH_FROM_INFERRED)
		kind.confidence = CH_CONFIDENCE_INFERRED;
	else
		kind.confidence = CH_CONFIDENCE_DECLARED;
	return kind;
}

uint32_t ch_kind_add(struct ch_scanner *scanner, struct ch_slot_place *place,
                     const struct ch_edge_kind *kind)
{
	struct ch_graph *graph = scanner->graph;
	// NOLINTBEGIN(*-suspicious-memory-comparison): ch_kind_for clears the padding
	if (place->last_kind && memcmp(&graph->kinds.items[place->last_kind], kind, sizeof(*kind)) == 0)
		return place->last_kind;
	for (uint64_t hash = ch_hash_bytes(kind, sizeof(*kind));; hash++) {
		uint64_t number = ch_map_get(&scanner->kinds_by_hash, hash).number;
		if (!number) {
			ch_will_change_shared();
			number = ch_map_at(&scanner->kinds_by_hash, hash)->number = graph->kinds.count;
			if (number >> 28)
				ch_out_of_memory();
			CH_PUSH(&graph->kinds, (struct ch_edge_kind){0});
			memcpy(&graph->kinds.items[number], kind, sizeof(*kind));
			CH_PUSH(&graph->counts, (struct ch_edge_count){0});
			CH_PUSH(&scanner->last_arrivals, 0);
		}
		if (memcmp(&graph->kinds.items[number], kind, sizeof(*kind)) != 0)
			continue;
		if (ch_may_fill_cache(!place->last_kind))
			place->last_kind = number;
		return number;
	}
	// NOLINTEND(*-suspicious-memory-comparison)
}

uint32_t ch_plain_kind_add(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                           enum ch_rank rank)
{
	struct ch_edge_kind kind = ch_kind_for(scanner, pointer, rank);
	return ch_kind_add(scanner, pointer->place, &kind);
}

uint32_t ch_like_kind(struct ch_scanner *scanner, const struct ch_pointer *pointer)
{
	if (!scanner->like_kind) {
		ch_will_change_shared();
		struct ch_edge_kind kind;
		memset(&kind, 0, sizeof(kind));
		kind.rank = CH_RANK_WORD;
		kind.confidence = CH_CONFIDENCE_INFERRED;
		kind.to_like = true;
		scanner->like_kind = ch_kind_add(scanner, pointer->place, &kind);
	}
	return scanner->like_kind;
}

uint32_t ch_chain_at(struct ch_scanner *scanner, const struct ch_type *type, uint64_t offset)
{
	uint64_t key = ch_key_pair(type->id, offset), known = ch_map_get(&scanner->chains, key).number;
	if (known)
		return known;
	ch_will_change_shared();
	ch_name name = ch_catalog_name(scanner->catalog, type);
	CH_PUSH(&scanner->graph->chains, (struct ch_chain){.type = name});
	return ch_map_at(&scanner->chains, key)->number = scanner->graph->chains.count;
}

uint32_t ch_arrival_add(struct ch_scanner *scanner, uint32_t kind, uint32_t type)
{
	struct ch_graph *graph = scanner->graph;
	uint64_t key = ch_key_pair(kind, type), number = ch_map_get(&scanner->arrivals, key).number;
	if (!number) {
		ch_will_change_shared();
		if (graph->arrivals.count >> CH_ARRIVAL_BITS)
			ch_out_of_memory();
		number = ch_map_at(&scanner->arrivals, key)->number = graph->arrivals.count;
		CH_PUSH(&graph->arrivals, (struct ch_arrival){kind, type});
	}
	if (ch_may_fill_cache(false))
		scanner->last_arrivals.items[kind] = ch_key_pair(type, number);
	return number;
}

static bool makes_firm(const struct ch_graph *graph, const struct ch_pointer *pointer,
                       const struct ch_edge_kind *kind)
{
	return pointer->flags & CH_FROM_FIRM &&
	       (kind->rank <= CH_RANK_SHARED ||
	        (kind->rank == CH_RANK_POINTER && !kind->is_link && !kind->is_embedded &&
	         (!kind->path || !kind->path->before) && ch_is_root(graph, pointer->source)));
}

static void keep_first_reference(struct ch_graph *graph, ch_vertex target, uint32_t reference)
{
	size_t blocks = graph->blocks->count;
	if (graph->has_references)
		*(target < blocks ? &graph->first_references[target]
		                  : &graph->other_references.items[target - blocks]) = reference;
}

__attribute__((always_inline)) static inline struct ch_vertex_entry
first_entry(struct ch_scanner *scanner, const struct ch_pointer *pointer, ch_vertex target,
            uint32_t kind, uint32_t arrival)
{
	struct ch_graph *graph = scanner->graph;
	const struct ch_edge_kind *edge = &graph->kinds.items[kind];
	if (graph->has_references) {
		ch_note_reference(scanner, pointer, target, kind);
		keep_first_reference(graph, target, pointer->reference);
	}
	bool is_behind_word = edge->rank >= CH_RANK_WORD || pointer->flags & CH_FROM_BEHIND_WORD;
	return (struct ch_vertex_entry){.arrival = arrival,
	                                .is_unreached = scanner->is_among_unreached,
	                                .is_firm = !is_behind_word && makes_firm(graph, pointer, edge),
	                                .is_behind_word = is_behind_word,
	                                .is_doubted = (pointer->flags & CH_FROM_DOUBTED) != 0,
	                                .holder = pointer->source};
}

static inline void count_first_edge(struct ch_scanner *scanner, ch_vertex target, uint32_t kind)
{
	struct ch_graph *graph = scanner->graph;
	if (scanner->is_among_unreached)
		return;
	ch_count_edge(graph, kind);
	if (target >= graph->blocks->count)
		return;
	graph->reached++;
	if (scanner->newly_reached)
		CH_PUSH(scanner->newly_reached, target);
}

void ch_add_first_edge(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       ch_vertex target, uint32_t kind, uint32_t type)
{
	uint32_t arrival = ch_arrival_for(scanner, kind, type);
	*ch_entry(scanner->graph, target) =
	    pointer ? first_entry(scanner, pointer, target, kind, arrival)
	            : (struct ch_vertex_entry){.arrival = arrival,
	                                       .is_unreached = scanner->is_among_unreached,
	                                       .holder = CH_NO_VERTEX};
	count_first_edge(scanner, target, kind);
}

void ch_add_confirmed_edge(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                           ch_block target, uint32_t kind, uint32_t arrival)
{
	struct ch_vertex_entry entry = first_entry(scanner, pointer, target, kind, arrival);
	entry.is_confirmed = true;
	scanner->graph->entries[target] = entry;
	count_first_edge(scanner, target, kind);
}

static bool cannot_take(const struct ch_graph *graph, const struct ch_pointer *pointer,
                        const struct ch_vertex_entry *entry)
{
	return entry->is_firm &&
	       graph->kinds.items[graph->arrivals.items[entry->arrival].kind].rank <= CH_RANK_SHARED &&
	       !ch_is_root(graph, pointer->source);
}

bool ch_add_edge_to_firm(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         ch_block target)
{
	if (!cannot_take(scanner->graph, pointer, &scanner->graph->entries[target]))
		return false;
	ch_add_edge(scanner, pointer, target, ch_plain_kind(scanner, pointer, pointer->place->rank));
	return true;
}

void ch_add_edge(struct ch_scanner *scanner, const struct ch_pointer *pointer, ch_vertex target,
                 uint32_t kind)
{
	struct ch_graph *graph = scanner->graph;
	struct ch_vertex_entry *entry = ch_entry(graph, target);
	ch_note_reference(scanner, pointer, target, kind);
	struct ch_arrival first = graph->arrivals.items[entry->arrival];
	if (target == pointer->source || ch_is_settled(scanner, entry) ||
	    (entry->holder == pointer->source && first.kind == kind))
		return;
	if (entry->holder == CH_NO_VERTEX) {
		entry->holder = pointer->source;
		entry->arrival = ch_arrival_for(scanner, kind, first.type);
		keep_first_reference(graph, target, pointer->reference);
		return;
	}
	if (!scanner->is_among_unreached)
		ch_count_edge(graph, kind);
	enum ch_rank rank = graph->kinds.items[kind].rank;
	if ((rank >= CH_RANK_WORD && !entry->is_behind_word && !entry->is_unreached) ||
	    (rank > CH_RANK_SHARED && cannot_take(graph, pointer, entry))) {
		ch_will_change_own(&graph->counts.items[kind].left_out);
		graph->counts.items[kind].left_out++;
		return;
	}
	CH_PUSH(&graph->edges, (struct ch_edge){pointer->source, target, kind});
	if (graph->has_references)
		CH_PUSH(&graph->edge_references, pointer->reference);
}

static void list_stale_word(void *context, uint64_t source_and_target, uint64_t kind_and_reference)
{
	struct ch_scanner *scanner = context;
	struct ch_edge edge = {source_and_target >> 32, source_and_target, kind_and_reference >> 32};
	CH_PUSH(&scanner->graph->stale_words, (struct ch_stale_word){edge, kind_and_reference});
	ch_map_add(&scanner->stale_words, source_and_target);
}

void ch_add_stale_word(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       ch_block target)
{
	uint32_t kind = ch_plain_kind(scanner, pointer, CH_RANK_STALE);
	ch_note_reference(scanner, pointer, target, kind);
	if (scanner->graph->entries[target].arrival)
		return;
	ch_have_effect((struct ch_effect){list_stale_word, scanner->leader,
	                                  ch_key_pair(pointer->source, target),
	                                  ch_key_pair(kind, pointer->reference)});
}

ch_vertex ch_add_vertex(struct ch_scanner *scanner)
{
	struct ch_graph *graph = scanner->graph;
	ch_will_change_shared();
	if (ch_vertex_count(graph) >= CH_NO_VERTEX - 1)
		ch_out_of_memory();
	CH_PUSH(&graph->others, (struct ch_vertex_entry){.holder = CH_NO_VERTEX});
	if (graph->has_references)
		CH_PUSH(&graph->other_references, 0);
	return ch_vertex_count(graph) - 1;
}

static void list_waste(void *graph, uint64_t block, uint64_t bytes)
{
	CH_PUSH(&((struct ch_graph *)graph)->large_waste, (struct ch_waste){block, bytes});
}

void ch_set_waste(struct ch_scanner *scanner, ch_block block, uint64_t bytes)
{
	scanner->graph->entries[block].waste = CH_MIN(bytes, CH_LARGE_WASTE);
	if (bytes >= CH_LARGE_WASTE)
		ch_have_effect((struct ch_effect){list_waste, scanner->leader->graph, block, bytes});
}
