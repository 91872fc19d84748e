// Choosing disjoint ranges that have a given count and total size.
#pragma once

#include "base/model/blocks.h"
#include "base/ranges.h"

struct ch_subset_item {
	struct ch_range extent;
	bool is_likely;
	bool is_chosen; // the result
};

enum ch_subset_result {
	CH_SUBSET_NONE, // or the search ran out of steps
	CH_SUBSET_ONE,
	CH_SUBSET_SEVERAL // what they share is chosen
};

// The items are sorted by start. Only the answers with the most likely items count.
enum ch_subset_result ch_subset_choose(struct ch_subset_item *items, size_t count,
                                       struct ch_tally wanted);
