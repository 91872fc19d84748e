// A set of address ranges. Zero-initialised, it is empty.
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

struct ch_range {
	uint64_t start, end; // end is exclusive
};

typedef CH_ARRAY(struct ch_range) ch_ranges;

static inline bool ch_range_contains(struct ch_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

// Passes over an empty range.
void ch_ranges_add(ch_ranges *ranges, uint64_t start, uint64_t end);
// Sorts, and joins ranges that touch or overlap. The queries below need it.
void ch_ranges_normalize(ch_ranges *ranges);

// The first range that ends after the address, or NULL.
const struct ch_range *ch_ranges_after(const ch_ranges *ranges, uint64_t address);
bool ch_ranges_contain(const ch_ranges *ranges, uint64_t address);
bool ch_ranges_overlap(const ch_ranges *ranges, uint64_t start, uint64_t end);
// Takes from the front of `rest` the next piece that lies outside the set. False at the end.
bool ch_ranges_next_gap(const ch_ranges *ranges, struct ch_range *rest, struct ch_range *gap);
