// Searches of the dump's words, and of a walker's own tables.
#pragma once

#include "base/model/memory.h"

// Goes over the aligned words of `rest` and then of `ranges`, less those that are zero or missing.
// Set `memory` and either or both of those, and zero the other members.
struct ch_scan {
	const struct ch_memory *memory;
	struct ch_range rest;
	const ch_ranges *ranges;
	uint64_t address, value; // of the current word
	size_t next_range;
	struct ch_run run;
};

bool ch_scan_refill(struct ch_scan *scan); // for ch_scan_next

static inline bool ch_scan_next(struct ch_scan *scan)
{
	unsigned word = scan->memory->word_size;
	do {
		for (uint64_t at = 0; scan->run.bytes && at + word <= scan->run.size; at += word) {
			uint64_t value = ch_load(scan->run.bytes + at, word);
			if (!value)
				continue;
			scan->value = value;
			scan->address = scan->run.address + at;
			at += word;
			scan->run =
			    (struct ch_run){scan->run.address + at, scan->run.size - at, scan->run.bytes + at};
			return true;
		}
	} while (ch_scan_refill(scan));
	return false;
}

static inline int ch_compare_to_extent(const void *key, const void *item)
{
	const uint64_t *address = key, *bounds = item;
	return (*address >= bounds[1]) - (*address < bounds[0]);
}

// The item of an array that contains the address, or NULL. Each item begins with its start and its
// end, and the items are in order and disjoint.
#define CH_ITEM_AT(array, address)                                                                 \
	((array)->count ? bsearch(&(uint64_t){address}, (array)->items, (array)->count,                \
	                          sizeof(*(array)->items), ch_compare_to_extent)                       \
	                : NULL)
