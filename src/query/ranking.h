// One page of many blocks in the order of a figure, without sorting them all.
#pragma once

#include "base/array.h"
#include "base/model/blocks.h"

struct ch_ranked {
	uint64_t figure;
	ch_block block;
};

// No block may be in it twice.
typedef CH_ARRAY(struct ch_ranked) ch_ranking;

// Puts the `count` items from `first` on where a sort would: the largest figure first, and among
// equals the lowest block. It takes time in proportion to the number of all items.
void ch_ranking_sort_page(ch_ranking *ranking, size_t first, size_t count);
