#include "heapwalk/mimalloc/state.h"

// Pages and segments both begin with their extent.
static int compare_with_extent(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const struct ch_range *extent = element;
	return address < extent->start ? -1 : address >= extent->end;
}

struct ch_mi_page *ch_mi_page_at(const struct ch_mi *mi, uint64_t address)
{
	return !mi->pages.count ? NULL
	                        : bsearch(&address, mi->pages.items, mi->pages.count,
	                                  sizeof(*mi->pages.items), compare_with_extent);
}

const struct ch_mi_segment *ch_mi_segment_at(const struct ch_mi *mi, uint64_t address)
{
	return !mi->segments.count ? NULL
	                           : bsearch(&address, mi->segments.items, mi->segments.count,
	                                     sizeof(*mi->segments.items), compare_with_extent);
}

uint64_t ch_mi_untouched(const struct ch_mi *mi, struct ch_range range)
{
	uint64_t bytes = range.end - range.start;
	for (struct ch_run run; ch_memory_next_run(mi->memory, &range, &run);)
		bytes -= run.size;
	return bytes;
}
