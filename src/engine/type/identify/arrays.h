// Whether a pointer to a struct leads to one of them or to several.
#pragma once

#include "src/engine/type/identify/embedding.h"

// Some whole number of elements would have got a block of this size.
bool ch_divides_block(const struct ch_sighting *seen);

// The used part of a C array comes first, and what follows may never have been written. So either
// every element reads well, or the first two have real pointers in the same places.
bool ch_reads_as_array(const struct ch_sighting *seen);

bool ch_has_good_later_element(const struct ch_sighting *seen);

// With a count beside the pointer, the spare elements need not read well.
bool ch_is_counted_array(const struct ch_sighting *seen, const struct ch_clues *clues);

// The block could hold one small struct and the allocator's rounding, or two or three of them.
bool ch_is_short_array(const struct ch_sighting *seen, const struct ch_clues *clues);
