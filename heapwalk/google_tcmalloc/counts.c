// Spans, thread caches and samples each come from a pool of records, which counts those in use. A
// pool is a pointer to the arena, perhaps a lock, a free list, that count, and the count of all.
#include "heapwalk/google_tcmalloc/state.h"

enum {
	MOST_RECORDS = 1 << 30
};

// The arena starts with the rest of its block, perhaps after a lock.
static bool is_arena(const struct ch_gtc *gtc, uint64_t address)
{
	return ch_range_contains(gtc->module->extent, address) &&
	       !ch_range_contains(gtc->central, address) && ch_ranges_contain(&gtc->data, address) &&
	       (ch_gtc_tag(ch_gtc_word(gtc, address)) == CH_GTC_METADATA ||
	        ch_gtc_tag(ch_gtc_word(gtc, address + CH_GTC_WORD)) == CH_GTC_METADATA);
}

static bool read_pool(const struct ch_gtc *gtc, uint64_t free_list, uint64_t *used)
{
	uint64_t head = ch_gtc_word(gtc, free_list);
	uint64_t all = ch_gtc_word(gtc, free_list + 2 * (uint64_t)CH_GTC_WORD);
	*used = ch_gtc_word(gtc, free_list + CH_GTC_WORD);
	// The list and the counts change one after the other.
	return all && all <= MOST_RECORDS && *used <= all + 1 &&
	       (head ? ch_gtc_is_metadata(gtc, head) : *used + 1 >= all);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a < b ? b - a : a - b;
}

bool ch_gtc_nearest_count(const struct ch_gtc *gtc, uint64_t count, uint64_t leaked,
                          uint64_t *nearest)
{
	bool found = false;
	for (struct ch_scan scan = {.memory = gtc->memory, .ranges = &gtc->data};
	     ch_scan_next(&scan);) {
		if (!is_arena(gtc, scan.value))
			continue;
		for (uint64_t words = 1, used; words <= 2; words++) {
			if (!read_pool(gtc, scan.address + words * CH_GTC_WORD, &used))
				continue;
			// The pools got their locks on the day that the leak was ended, in November 2024.
			used -= words == 1 ? CH_MIN(leaked, used) : 0;
			if (!found || distance(used, count) < distance(*nearest, count))
				*nearest = used;
			found = true;
		}
	}
	return found;
}
