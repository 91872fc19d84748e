// Scanning memory that DWARF does not describe. Spare capacity is still scanned: a shape may name a
// block, but never makes one leaked.
#include "src/engine/type/identify/headers.h"
#include "src/engine/type/storage.h"
#include "src/engine/type/tables.h"
#include "src/engine/type/text.h"

enum {
	MOST_NAMED_OFFSET = 4096
};

// Text with its length beside it is common, in C and in buffers of any kind. It is taken for a
// library's string only in a container or a class that is known by other means.
static bool is_in_known_object(const struct ch_scanner *scanner, ch_vertex source)
{
	const struct ch_graph *graph = scanner->graph;
	if (ch_is_root(graph, source))
		return graph->roots.items[source - graph->blocks->count].is_typed;
	const struct ch_reading *reading = ch_reading_at(scanner, source);
	return reading->identity.type || reading->is_storage ||
	       (reading->identity.evidence == CH_EVIDENCE_VTABLE &&
	        !graph->types.items[ch_arrival_of(graph, source).type].is_library);
}

static bool is_link(const struct ch_stripped_shape *shape, uint64_t offset)
{
	for (unsigned i = 0; i < shape->link_count; i++) {
		if (shape->links[i] == offset)
			return true;
	}
	return false;
}

// In a program that is not position-independent, such a pointer reads as three or four characters.
static bool starts_with_vtable(struct ch_scanner *scanner, const struct ch_hit *hit)
{
	const uint8_t *bytes = ch_index_bytes(scanner->index, hit->start, scanner->word);
	return bytes && ch_typer_vtable(&scanner->typer, bytes);
}

// Its `spare` is the number of the shape. Its `used` is the address that ends a ring, and for text
// whether it comes from a known object.
void ch_reach_stripped(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       const struct ch_hit *hit)
{
	const struct ch_stripped_shape *shape = &scanner->recognizer.shapes[pointer->spare];
	if (hit->block == CH_NO_BLOCK || hit->size < shape->at ||
	    (shape->text && starts_with_vtable(scanner, hit))) {
		ch_follow_untyped_instead(scanner, pointer);
		return;
	}
	struct ch_storage storage = {
	    .size = hit->size, .name = shape->name, .is_guessed = true, .is_guessed_text = shape->text};
	if (shape->text && !pointer->used)
		storage.name = ch_names_add(scanner->catalog->names, "char[]");
	struct ch_view view;
	if (!ch_enter_storage(scanner, pointer, hit, &storage, &view))
		return;
	if (shape->text) {
		ch_scan_stale_words(scanner, ch_own_words(scanner), view, hit->size);
		return;
	}
	// Only a word that is no link of this container's own can lead elsewhere.
	for (uint64_t at = 0; at < shape->at; at += scanner->word) {
		struct ch_pointer next = *pointer;
		next.address = ch_word_at(scanner, view, at);
		if (!is_link(shape, at))
			ch_follow_word(scanner, ch_own_words(scanner), view.address + at, next.address);
		else if (next.address && next.address != pointer->used)
			ch_follow_within(scanner, pointer, view.address + at, next);
	}
	ch_scan_stripped(scanner, ch_own_words(scanner),
	                 (struct ch_range){hit->start + shape->at, hit->start + hit->size});
}

// Returns the number of bytes that it has dealt with.
static uint64_t follow(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view,
                       uint64_t size)
{
	const struct ch_stripped_shape *shape = ch_recognize(&scanner->recognizer, view, size);
	uint64_t value = ch_word_at(scanner, view, 0);
	if (!shape) {
		ch_follow_word(scanner, place, view.address, value);
		return scanner->word;
	}
	ch_follow(scanner, CH_TURN_OPAQUE, view.address,
	          (struct ch_pointer){.address = value,
	                              .used = shape->text
	                                          ? is_in_known_object(scanner, scanner->source.vertex)
	                                          : view.address,
	                              .spare = shape - scanner->recognizer.shapes,
	                              .place = place,
	                              .way = CH_WAY_STRIPPED,
	                              .flags = CH_FROM_INFERRED});
	return shape->skip;
}

// What the words of a range go by. With neither a class nor a block, all have the one place.
struct naming {
	struct ch_slot_place *place;
	ch_name class;
	const struct ch_hit *block; // with no type
	bool is_struct;             // that block has been found to be no table
	uint64_t first_offset;      // of the range
};

static struct ch_slot_place *place_at(struct ch_scanner *scanner, struct naming *naming,
                                      uint64_t offset)
{
	if (naming->class)
		return offset < MOST_NAMED_OFFSET ? ch_offset_place(scanner, naming->class, offset)
		                                  : naming->place;
	if (naming->block && !naming->is_struct && ch_reads_as_table(scanner, naming->block)) {
		scanner->source.flags |=
		    ch_is_uniform_table(scanner, naming->block) ? CH_FROM_UNIFORM_TABLE : 0;
		naming->block = NULL;
	}
	naming->is_struct = naming->block;
	return naming->block ? ch_bare_offset_place(scanner, naming->block->size, offset)
	                     : naming->place;
}

static void scan_named(struct ch_scanner *scanner, struct naming *naming, struct ch_range range)
{
	struct ch_range rest = range;
	struct ch_run run = {range.start, range.end - range.start, NULL};
	if (run.size <= MOST_NAMED_OFFSET)
		run.bytes = ch_index_bytes(scanner->index, run.address, run.size);
	if (run.bytes)
		rest.start = rest.end;
	while (run.bytes ||
	       (rest.start < rest.end && ch_memory_next_run(scanner->index->memory, &rest, &run))) {
		struct ch_view view = {run.address, CH_MOVE(run.bytes)};
		struct ch_sifting words = ch_sift(&scanner->sieve, run.address, view.bytes, run.size);
		for (uint64_t at, done = 0; ch_sifting_next(&words, &at);) {
			uint64_t value = ch_word_at(scanner, view, at) & scanner->address_mask;
			if (at < done || !ch_index_covers(scanner->index, value) ||
			    ch_follow_end_of_text(scanner, naming->place, view, at))
				continue;
			done = at + follow(scanner,
			                   place_at(scanner, naming,
			                            naming->first_offset + run.address + at - range.start),
			                   ch_view_at(view, at), run.size - at);
		}
	}
}

void ch_scan_stripped(struct ch_scanner *scanner, struct ch_slot_place *place,
                      struct ch_range range)
{
	scan_named(scanner, &(struct naming){.place = place}, range);
}

void ch_scan_stripped_object(struct ch_scanner *scanner, ch_name class, uint64_t object,
                             struct ch_range range)
{
	scan_named(scanner,
	           &(struct naming){ch_own_words(scanner), class, NULL, false, range.start - object},
	           range);
}

void ch_scan_stripped_block(struct ch_scanner *scanner, const struct ch_hit *hit, ch_name class)
{
	struct naming naming = {ch_own_words(scanner), class, hit, false, 0};
	// Offsets count from where the program's pointers lead.
	uint64_t start = hit->start + (class ? 0 : ch_wrapper_header(&scanner->typer, hit));
	if (start > hit->start)
		ch_scan_range(scanner, naming.place, hit->start, start);
	struct ch_range range = {start, hit->start + hit->size};
	if (!class)
		range.end = ch_scan_bulk_text(scanner, naming.place, range);
	scan_named(scanner, &naming, range);
}

void ch_scan_undescribed(struct ch_scanner *scanner, struct ch_slot_place *place,
                         struct ch_view view)
{
	if (view.address)
		ch_scan_stripped(scanner, place,
		                 (struct ch_range){view.address, view.address + place->slot->size});
	else
		ch_scan_untyped(scanner, place, view);
}
