// The stale words in text. A block keeps the pointers of its earlier lives wherever the text has
// not overwritten them, and they must not take a block from what truly holds it.
#pragma once

#include "src/engine/type/scan.h"

// The eight bytes before the word must be there to read.
bool ch_is_end_of_text(const struct ch_scanner *scanner, struct ch_view word);

// If text ends in the word at this offset, follows it as a stale one.
static inline bool ch_follow_end_of_text(struct ch_scanner *scanner, struct ch_slot_place *place,
                                         struct ch_view view, uint64_t at)
{
	if (at < 8 || !view.bytes[at - 1] ||
	    !ch_index_covers(scanner->index, ch_word_at(scanner, view, at)) ||
	    !ch_is_end_of_text(scanner, ch_view_at(view, at)))
		return false;
	ch_scan_stale_words(scanner, place, ch_view_at(view, at), 8);
	return true;
}

// If the range is large and mostly text, scans it from its first word of text on. Returns where
// that is, or else the end of the range. What comes before is left to the caller.
uint64_t ch_scan_bulk_text(struct ch_scanner *scanner, struct ch_slot_place *place,
                           struct ch_range range);
