// Applying plans to bytes, which queues the pointers in them.
#pragma once

#include "src/engine/type/worklist.h"

typedef void ch_slot_scanner(struct ch_scanner *scanner, struct ch_slot_place *place,
                             struct ch_view view);

// The view starts at the slot.
ch_slot_scanner ch_scan_pointer, ch_scan_opaque, ch_scan_union, ch_scan_shape;
// As ch_scan_pointer, for this many words in a row.
void ch_scan_pointer_table(struct ch_scanner *scanner, struct ch_slot_place *place,
                           struct ch_view view, uint64_t count);
ch_slot_scanner ch_scan_untyped, ch_scan_undescribed, ch_scan_computed;

// Makes a block or an object the source of the pointers that are followed next.
void ch_enter(struct ch_scanner *scanner, ch_vertex vertex, const struct ch_hit *hit);
// Enters a block, and scans it by the reading that it has.
void ch_scan_block(struct ch_scanner *scanner, const struct ch_hit *hit);

// The place for untyped words that go by the name of the vertex itself.
struct ch_slot_place *ch_own_words(struct ch_scanner *scanner);

// The view has the plan's size.
void ch_scan(struct ch_scanner *scanner, struct ch_scope *scope, struct ch_view view);
// With `is_doubtful`, an element that does not read as its type is scanned as untyped words.
void ch_scan_elements(struct ch_scanner *scanner, struct ch_scope *scope, struct ch_view view,
                      uint64_t count, bool is_doubtful);
// A value inside the place, of a type that is only known now. If it has no room there, the bytes
// are scanned as words.
void ch_scan_value(struct ch_scanner *scanner, struct ch_slot_place *place,
                   const struct ch_type *type, struct ch_view view, uint64_t room);

// Follows a word that may be a pointer.
static inline void ch_follow_word(struct ch_scanner *scanner, struct ch_slot_place *place,
                                  uint64_t from, uint64_t value)
{
	value &= scanner->address_mask;
	if (!ch_index_covers(scanner->index, value))
		return;
	// The word that names an I/O buffer goes before the others, which would cost a second pass.
	bool is_buffer =
	    place->slot->holds_bytes && ch_index_starting_at(scanner->index, value) != CH_NO_BLOCK;
	ch_follow(scanner, is_buffer ? CH_TURN_SPARE : CH_TURN_WORDS, from,
	          (struct ch_pointer){.address = value, .place = place, .way = CH_WAY_WORD});
}

// Follows every aligned word that could point into the heap.
void ch_scan_words(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view,
                   uint64_t size);
// The same for words that are left over in text.
void ch_scan_stale_words(struct ch_scanner *scanner, struct ch_slot_place *place,
                         struct ch_view view, uint64_t size);
// The same for memory that may be absent or have holes.
void ch_scan_range(struct ch_scanner *scanner, struct ch_slot_place *place, uint64_t start,
                   uint64_t end);
// The same, and the containers that can be told there by their shapes.
void ch_scan_stripped(struct ch_scanner *scanner, struct ch_slot_place *place,
                      struct ch_range range);
// The same for part of an object of this class, whose words go by their offsets from `object`.
void ch_scan_stripped_object(struct ch_scanner *scanner, ch_name class, uint64_t object,
                             struct ch_range range);
// The same for a whole block, whose words go by their offsets unless it is a table. Its class may
// be 0.
void ch_scan_stripped_block(struct ch_scanner *scanner, const struct ch_hit *hit, ch_name class);

// False only for a few words, of which no aligned one could lead into the heap.
static inline bool ch_may_have_pointer(const struct ch_scanner *scanner, struct ch_view view,
                                       uint64_t size)
{
	const unsigned word = scanner->word;
	bool may_point = size >= CH_SIEVE_FEWEST * word;
	for (uint64_t at = -view.address & (word - 1); !may_point && at + word <= size; at += word)
		may_point =
		    ch_index_covers(scanner->index, ch_word_at(scanner, view, at) & scanner->address_mask);
	return may_point;
}
