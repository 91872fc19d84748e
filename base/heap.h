// What the allocators of a process hold: the result of heapwalk/.
#pragma once

#include "base/blocks.h"
#include "base/ranges.h"
#include "base/warnings.h"

// A block of up to `up_to` usable bytes is at most `slack` bytes larger than what was asked for.
struct ch_rounding {
	uint64_t up_to, slack;
};

struct ch_allocator {
	const char *name;
	// All the memory that it manages: blocks, free space, and its own structures wherever they
	// lie. None of it is a root. Normalized.
	ch_ranges managed;
	CH_ARRAY(struct ch_rounding) rounding; // ascending; the last is up to UINT64_MAX
	uint64_t rare_slack; // now and then it adds this much more, such as an unsplit remainder
	struct ch_tally live;
	struct ch_tally cached; // free, in a thread's or a central cache
	struct ch_tally free;   // free, and not cached
	uint64_t overhead;      // headers, tables and padding
};

struct ch_heap {
	struct ch_blocks live, free; // by address, and disjoint; `free` includes the cached
	CH_ARRAY(struct ch_allocator) allocators; // empty when no heap was found
	bool partial;                             // blocks may be missing; the warnings say why
	ch_warnings warnings;
};

void ch_allocator_release(struct ch_allocator *allocator);
void ch_heap_destroy(struct ch_heap *heap);
CH_DEFINE_AUTO(ch_heap)
