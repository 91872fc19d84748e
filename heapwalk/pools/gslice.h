// What the two files of the GSlice walker share.
#pragma once

#include "heapwalk/pools/walker.h"

enum {
	CH_GSLICE_UNIT = 16, // of sizes and colors
	CH_GSLICE_INFO = 48, // the end of a page, which holds its SlabInfo and malloc's next header
};

#define CH_GSLICE_NO_COLOR UINT32_MAX

struct ch_gslice_slab {
	uint64_t block_start; // mimalloc aligns inside a larger block, and keeps no record of where
	struct ch_range extent;
	uint32_t chunk_size, chunk_count;
	uint32_t padding; // what the chunks leave over
	uint32_t color;   // how much of that lies before them
	uint32_t free;    // a bit for each chunk
};

typedef CH_ARRAY(struct ch_gslice_slab) ch_gslice_slabs;

// Gives a color to the slabs that have none, where the evidence allows.
void ch_gslice_find_colors(const struct ch_pool_walk *walk, ch_gslice_slabs *slabs);
