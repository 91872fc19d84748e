// Scanning memory that DWARF does not describe. Spare capacity is still scanned: a shape may name a
// block, but never makes one leaked.
#include "src/engine/type/storage.h"

enum {
	MOST_NAMED_OFFSET = 4096
};

// Its `spare` is the part, and its `used` is the address that ends a list.
void ch_reach_stripped(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       const struct ch_hit *hit)
{
	unsigned word = scanner->word;
	const struct ch_stripped_shape *shape = &ch_stripped_shapes[pointer->spare];
	if (hit->block == CH_NO_BLOCK || hit->size < shape->header * word) {
		ch_follow_untyped_instead(scanner, pointer);
		return;
	}
	ch_name *name = &scanner->stripped_names[pointer->spare];
	*name = *name ? *name : ch_names_add(scanner->catalog->names, shape->name);
	struct ch_storage storage = {.size = hit->size, .name = *name, .is_guessed = true};
	struct ch_view view;
	if (!ch_enter_storage(scanner, pointer, hit, &storage, &view))
		return;
	if (pointer->spare == CH_STRIPPED_STRING) {
		ch_scan_stale_words(scanner, ch_own_words(scanner), view, hit->size);
		return;
	}
	for (unsigned i = 0; i < shape->links; i++) {
		struct ch_pointer next = *pointer;
		uint64_t at = (shape->first_link + i) * word;
		next.address = ch_word_at(scanner, view, at);
		if (next.address && next.address != pointer->used)
			ch_follow_within(scanner, pointer, view.address + at, next);
	}
	// Only a word that is no link of this container's own can lead elsewhere.
	for (unsigned i = 0; i < shape->header; i++) {
		if (i - shape->first_link >= shape->links)
			ch_follow_word(scanner, ch_own_words(scanner), view.address + i * word,
			               ch_word_at(scanner, view, i * word));
	}
	ch_scan_stripped(scanner, ch_own_words(scanner), 0,
	                 (struct ch_range){hit->start + shape->header * word, hit->start + hit->size});
}

static void follow_part(struct ch_scanner *scanner, struct ch_slot_place *place,
                        struct ch_view view, unsigned index, enum ch_stripped_part part)
{
	uint64_t at = index * scanner->word;
	struct ch_pointer pointer = {.address = ch_word_at(scanner, view, at),
	                             .used = view.address,
	                             .spare = part,
	                             .place = place,
	                             .way = CH_WAY_STRIPPED,
	                             .flags = CH_FROM_INFERRED};
	if (pointer.address)
		ch_follow(scanner, CH_TURN_OPAQUE, view.address + at, pointer);
}

// Returns the number of words that it has dealt with.
static unsigned follow(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view,
                       uint64_t size)
{
	enum ch_stripped_part part;
	if (!scanner->catalog->has_known_shapes ||
	    !ch_recognize(&scanner->recognizer, view, size, &part)) {
		ch_follow_word(scanner, place, view.address, ch_word_at(scanner, view, 0));
		return 1;
	}
	follow_part(scanner, place, view, 0, part);
	if (part == CH_STRIPPED_BUCKETS)
		follow_part(scanner, place, view, 2, CH_STRIPPED_HASH_NODE);
	return ch_stripped_shapes[part].pointers;
}

void ch_scan_stripped(struct ch_scanner *scanner, struct ch_slot_place *place, ch_name class,
                      struct ch_range range)
{
	struct ch_range rest = range;
	struct ch_run run = {range.start, range.end - range.start, NULL};
	if (run.size <= MOST_NAMED_OFFSET)
		run.bytes = ch_index_bytes(scanner->index, run.address, run.size);
	if (run.bytes)
		rest.start = rest.end;
	while (run.bytes || ch_memory_next_run(scanner->index->memory, &rest, &run)) {
		struct ch_view view = {run.address, CH_MOVE(run.bytes)};
		struct ch_sifting words = ch_sift(&scanner->sieve, run.address, view.bytes, run.size);
		for (uint64_t at, done = 0; ch_sifting_next(&words, &at);) {
			uint64_t value = ch_word_at(scanner, view, at) & scanner->address_mask;
			if (at < done || !ch_index_covers(scanner->index, value))
				continue;
			uint64_t offset = run.address + at - range.start;
			bool is_named = class && offset < MOST_NAMED_OFFSET;
			done =
			    at + scanner->word *
			             follow(scanner, is_named ? ch_offset_place(scanner, class, offset) : place,
			                    ch_view_at(view, at), run.size - at);
		}
	}
}

void ch_scan_undescribed(struct ch_scanner *scanner, struct ch_slot_place *place,
                         struct ch_view view)
{
	if (view.address)
		ch_scan_stripped(scanner, place, 0,
		                 (struct ch_range){view.address, view.address + place->slot->size});
	else
		ch_scan_untyped(scanner, place, view);
}
