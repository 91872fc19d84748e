#include "src/engine/type/mappings.h"

#include "src/engine/type/pool_clues.h"
#include "src/engine/type/readings.h"

enum {
	PAGE = 4096,
	LONGEST_HEADER = 64,     // further in, an untyped word says too little
	MOST_INNER_POINTERS = 64 // into one mapping that is no pool
};

bool ch_names_no_owner(const struct ch_scanner *scanner, ch_vertex source)
{
	const struct ch_graph *graph = scanner->graph;
	if (!ch_is_root(graph, source))
		return false;
	uint32_t name = graph->roots.items[source - graph->blocks->count].name;
	return graph->root_names->items[name].origin.band >= CH_BAND_MAPPING;
}

const struct ch_range *ch_mapping_at(struct ch_scanner *scanner, uint64_t address)
{
	const ch_ranges *all = &scanner->roots->mappings;
	uint32_t *guess = &scanner->mapping_pointers.guesses[ch_guess_for(address)];
	if (*guess < all->count && ch_range_contains(all->items[*guess], address))
		return &all->items[*guess];
	const struct ch_range *mapping = ch_ranges_after(all, address);
	if (!mapping || mapping->start > address)
		return NULL;
	if (ch_may_fill_cache(false))
		*guess = mapping - all->items;
	return mapping;
}

bool ch_pass_over_word(struct ch_scanner *scanner, uint64_t address)
{
	const struct ch_range *mapping = ch_mapping_at(scanner, address);
	// A word near either end may be meant for a block beside the mapping.
	if (!mapping || address == mapping->start || mapping->end - address <= scanner->word ||
	    ch_slab_at(scanner->index->pieces, address) ||
	    ch_index_find(scanner->index, address).block != CH_NO_BLOCK)
		return false;
	ch_note_word_to_mapping(scanner, mapping, address, scanner->source.flags, false);
	return true;
}

static void count_inner_pointer(void *place, uint64_t first, uint64_t second)
{
	(void)first;
	(void)second;
	((struct ch_slot_place *)place)->page_starts--;
}

void ch_note_mapping_pointer(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                             enum ch_rank rank)
{
	const ch_ranges *all = &scanner->roots->mappings;
	const struct ch_range *mapping = pointer->flags & (CH_FROM_TEXT | CH_FROM_SPARE)
	                                     ? NULL
	                                     : ch_mapping_at(scanner, pointer->address);
	if (!mapping)
		return;
	const bool has_owner = !ch_names_no_owner(scanner, pointer->source);
	if (pointer->way != CH_WAY_TYPED)
		ch_note_word_to_mapping(scanner, mapping, pointer->address, pointer->flags, has_owner);
	if (!has_owner)
		return;
	struct ch_mapping_pointers *noted = &scanner->mapping_pointers;
	bool is_aligned = pointer->address % PAGE == 0;
	if (!is_aligned && noted->inner_counts &&
	    noted->inner_counts[mapping - all->items] > MOST_INNER_POINTERS) {
		ch_have_effect((struct ch_effect){.apply = count_inner_pointer, .context = pointer->place});
		return;
	}
	ch_will_change_shared();
	if (!noted->inner_counts)
		noted->inner_counts = ch_alloc(all->count, sizeof(*noted->inner_counts));
	pointer->place->page_starts += is_aligned ? 1 : -1;
	if (is_aligned || ++noted->inner_counts[mapping - all->items] <= MOST_INNER_POINTERS)
		CH_PUSH(&noted->list, (struct ch_mapping_pointer){*pointer, mapping - all->items, rank});
}

void ch_forget_mapping_pointers(struct ch_scanner *scanner)
{
	CH_ARRAY_RELEASE(&scanner->mapping_pointers.list);
	free(CH_MOVE(scanner->mapping_pointers.inner_counts));
}

bool ch_may_hold_mapping(const struct ch_scanner *scanner, const struct ch_mapping_pointer *noted)
{
	return noted->pointer.address % PAGE == 0 ||
	       scanner->mapping_pointers.inner_counts[noted->mapping] <= MOST_INNER_POINTERS;
}

static void add_edge(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                     enum ch_rank rank, struct ch_range piece)
{
	uint32_t kind = ch_plain_kind(scanner, pointer, rank);
	union ch_value *known = ch_map_at(&scanner->mapping_pointers.vertices, piece.start);
	if (known->number) {
		ch_add_edge(scanner, pointer, known->number, kind);
		return;
	}
	ch_vertex vertex = known->number = ch_add_vertex(scanner);
	ch_add_first_edge(scanner, pointer, vertex, kind, CH_READING_UNKNOWN);
	CH_PUSH(&scanner->graph->mappings, (struct ch_mapping_vertex){piece, vertex});
}

void ch_add_mapping_edges(struct ch_scanner *scanner)
{
	const struct ch_mapping_pointers *noted = &scanner->mapping_pointers;
	CH_FOR_EACH (each, &noted->list) {
		const struct ch_pointer *pointer = &each->pointer;
		struct ch_range mapping = scanner->roots->mappings.items[each->mapping];
		const struct ch_segment *segment = ch_memory_segment(scanner->index->memory, mapping.start);
		uint64_t offset = pointer->address - mapping.start;
		if (!offset ||
		    (pointer->address % PAGE == 0 && pointer->place->page_starts > 0 && !segment->path))
			add_edge(scanner, pointer, each->rank,
			         (struct ch_range){pointer->address, mapping.end});
		else if (noted->inner_counts[each->mapping] <= MOST_INNER_POINTERS &&
		         (each->rank < CH_RANK_WORD || offset <= LONGEST_HEADER))
			add_edge(scanner, pointer,
			         each->rank >= CH_RANK_WORD ? CH_RANK_INTERIOR
			         : offset < PAGE            ? CH_RANK_REFERENCE
			                                    : CH_RANK_WORD,
			         mapping);
	}
	ch_forget_mapping_pointers(scanner);
}
