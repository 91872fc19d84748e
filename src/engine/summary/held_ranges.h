// Memory outside the heap that the program points to.
#pragma once

#include "base/model/snapshot.h"
#include "base/ranges.h"

// A mapping, or one of several that the kernel has joined.
struct ch_held_range {
	struct ch_range range;
	uint32_t owner; // of the snapshot
	enum ch_confidence confidence;
	const char *pool; // whose slab it is, or NULL
};

// By address, and none overlaps another.
typedef CH_ARRAY(struct ch_held_range) ch_held_ranges;
