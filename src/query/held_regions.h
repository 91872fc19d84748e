// The mappings that have an owner, gathered by that owner. They are no part of the heap's tree.
#pragma once

#include "src/query/tree.h"

struct ch_region_holder {
	uint32_t owner;
	uint64_t count; // of mappings
	struct ch_extent extent;
	CH_ARRAY(const struct ch_region *) regions;
};

typedef CH_ARRAY(struct ch_region_holder) ch_region_holders;

// The most used come first. Mappings have no type, so a filter by type lets none through.
void ch_region_holders_find(const struct ch_snapshot *snapshot, struct ch_filter filter,
                            ch_region_holders *holders);
void ch_region_holders_release(ch_region_holders *holders);
