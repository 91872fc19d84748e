#include "heapwalk/glibc/runs.h"

enum {
	MOST_EXACT = 1040, // just above the largest size that a tcache takes by default
	CLASSES = MOST_EXACT + 65,
	COUNTERS = 4
};

static uint64_t size_of_class(unsigned class)
{
	return class <= MOST_EXACT ? class : (uint64_t)1 << CH_MIN(class - MOST_EXACT, 63);
}

// Of the first `count` blocks. The caller frees the result.
static struct ch_tally *tally_by_class(const struct ch_blocks *blocks, size_t count)
{
	struct ch_tally *classes = ch_alloc(CLASSES, sizeof(*classes));
	// Neighbours often have one size, and with one counter each would wait for the one before it.
	uint32_t exact[MOST_EXACT + 1][COUNTERS] = {0};
	for (size_t i = 0; i < count; i++) {
		uint64_t size = ch_blocks_size(blocks, i);
		if (size <= MOST_EXACT)
			exact[size][i % COUNTERS]++;
		else
			ch_tally_add(&classes[MOST_EXACT + 64U - __builtin_clzll(size - 1)],
			             (struct ch_tally){1, size});
	}
	for (uint64_t size = 0; size <= MOST_EXACT; size++) {
		for (size_t i = 0; i < COUNTERS; i++)
			ch_tally_add(&classes[size], (struct ch_tally){exact[size][i], exact[size][i] * size});
	}
	return classes;
}

static struct ch_tally tally_from(const struct ch_blocks *blocks, size_t first)
{
	struct ch_tally sum = {0};
	for (size_t i = first; i < blocks->count; i++)
		ch_tally_add(&sum, (struct ch_tally){1, ch_blocks_size(blocks, i)});
	return sum;
}

void ch_glibc_tally_region(const struct ch_glibc *glibc, struct ch_glibc_region *region,
                           const struct ch_blocks *cached)
{
	const struct ch_blocks *live = &region->blocks.live, *binned = &region->blocks.free;
	if (!region->arena) {
		CH_PUSH(&region->runs, (struct ch_heap_run){.extent = region->extent,
		                                            .kind = CH_RUN_LARGE,
		                                            .arena = CH_NO_ARENA,
		                                            .record = region->extent.start,
		                                            .live = tally_from(live, 0),
		                                            .cached = tally_from(cached, 0)});
		return;
	}
	uint32_t arena = region->arena - glibc->arenas.items;
	for (struct ch_range rest = region->extent, own;
	     ch_ranges_next_gap(glibc->walk->taken, &rest, &own);)
		CH_PUSH(&region->runs,
		        (struct ch_heap_run){.extent = own, .kind = CH_RUN_MIXED, .arena = arena});
	size_t below_top = binned->count;
	if (below_top && binned->address[below_top - 1] == region->arena->top + glibc->layout.header)
		CH_PUSH(&region->runs, (struct ch_heap_run){.kind = CH_RUN_SPARE,
		                                            .arena = arena,
		                                            .free = tally_from(binned, --below_top)});

	CH_AUTO_FREE struct ch_tally *live_of = tally_by_class(live, live->count);
	CH_AUTO_FREE struct ch_tally *cached_of = tally_by_class(cached, cached->count);
	CH_AUTO_FREE struct ch_tally *free_of = tally_by_class(binned, below_top);
	for (unsigned i = 0; i < CLASSES; i++) {
		if (live_of[i].count || cached_of[i].count || free_of[i].count)
			CH_PUSH(&region->runs, (struct ch_heap_run){.kind = CH_RUN_MIXED,
			                                            .arena = arena,
			                                            .size = size_of_class(i),
			                                            .live = live_of[i],
			                                            .cached = cached_of[i],
			                                            .free = free_of[i]});
	}
}
