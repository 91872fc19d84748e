#include "heapwalk/mimalloc/state.h"

struct ch_mi_page *ch_mi_page_at(const struct ch_mi *mi, uint64_t address)
{
	return CH_ITEM_AT(&mi->pages, address);
}

const struct ch_mi_segment *ch_mi_segment_at(const struct ch_mi *mi, uint64_t address)
{
	return CH_ITEM_AT(&mi->segments, address);
}

bool ch_mi_is_record(const struct ch_mi *mi, uint64_t address)
{
	return ch_map_get(&mi->records, address).number;
}

uint64_t ch_mi_untouched(const struct ch_mi *mi, struct ch_range range)
{
	uint64_t bytes = range.end - range.start;
	for (struct ch_run run; ch_memory_next_run(mi->memory, &range, &run);)
		bytes -= run.size;
	return bytes;
}
