// The table of what lies outside the allocators: mappings that are alike make one row.
#pragma once

#include "src/engine/summary/held_ranges.h"
#include "src/engine/summary/region_names.h"
#include "src/engine/summary/stack_list.h"
#include "src/engine/summary/used_pages.h"

// Set the first three members, and leave the rest zero.
struct ch_region_table {
	const struct ch_process *process;
	const struct ch_used_pages *used;
	const ch_held_ranges *held_ranges;

	CH_ARRAY(struct ch_region) rows;
	struct ch_names labels; // of all rows; the snapshot gets only those that it keeps
	struct ch_map by_key[CH_REGION_KIND_COUNT]; // 1 + an index in `rows`
	const struct ch_listed_stack *last_stack;
	size_t last_row; // with `last_end`, where the piece before went
	uint64_t last_end;
};

// The range must lie in the segment.
struct ch_extent ch_extent_of(const struct ch_used_pages *used, const struct ch_segment *segment,
                              struct ch_range range);

// Pieces of mappings must come in the order of their addresses.
enum ch_region_kind ch_regions_add(struct ch_region_table *table, const struct ch_segment *segment,
                                   struct ch_range range);
void ch_regions_add_stack(struct ch_region_table *table, const struct ch_listed_stack *stack,
                          struct ch_extent extent);

// Puts the largest rows of each kind in the snapshot's account, with one for the sum of the rest,
// and releases the table.
void ch_regions_finish(struct ch_region_table *table, struct ch_snapshot *snapshot);
