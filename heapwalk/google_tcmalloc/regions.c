// The allocator reserves address space a gigabyte at a time, for one tag each, and makes it
// writable in huge pages. Free pages have no spans, so these mappings are all that shows them.
#include "heapwalk/google_tcmalloc/state.h"

enum {
	HUGE_PAGE = 2 << 20,
	REGION = 1 << 30,
};

static void add_writable(const struct ch_gtc *gtc, struct ch_range within, ch_ranges *ranges)
{
	const struct ch_segment *end = gtc->memory->segments.items + gtc->memory->segments.count;
	for (const struct ch_segment *segment = ch_memory_segment_after(gtc->memory, within.start);
	     segment && segment < end && segment->start < within.end; segment++) {
		if (segment->access & CH_WRITE && !segment->path)
			ch_ranges_add(ranges, CH_MAX(segment->start, within.start),
			              CH_MIN(segment->end, within.end));
	}
}

static void add_metadata(struct ch_gtc *gtc, uint64_t address, struct ch_map *regions)
{
	uint64_t start = address - address % REGION;
	if (ch_map_add(regions, start))
		add_writable(gtc, (struct ch_range){start, start + REGION}, &gtc->metadata);
}

void ch_gtc_find_regions(struct ch_gtc *gtc)
{
	CH_AUTO_MAP regions = {0};
	ch_ranges mapped = {0};
	CH_FOR_EACH (leaf, &gtc->leaves) {
		add_metadata(gtc, leaf->address, &regions);
		uint64_t start = leaf->first_page << gtc->page_shift;
		uint64_t size = ch_gtc_page_size(gtc) << gtc->leaf_bits;
		add_writable(gtc, (struct ch_range){start, start + size}, &mapped);
	}
	CH_FOR_EACH (variable, &gtc->pointers) {
		if (ch_range_contains(gtc->central, variable->address))
			add_metadata(gtc, variable->value, &regions);
	}
	CH_FOR_EACH (span, &gtc->spans)
		add_metadata(gtc, span->record, &regions);
	ch_ranges_normalize(&gtc->metadata);

	// The pool of guarded pages has a leaf too, which may reach over the program's own mappings.
	ch_ranges_normalize(&mapped);
	CH_FOR_EACH (range, &mapped) {
		if (range->start % HUGE_PAGE == 0 && range->end % HUGE_PAGE == 0 &&
		    !ch_ranges_overlap(&gtc->metadata, range->start, range->end))
			CH_PUSH(&gtc->heap, *range);
	}
	CH_ARRAY_RELEASE(&mapped);
}
