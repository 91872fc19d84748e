// A sampled block may be put in a pool of pages with a guard page on each side, and then lies at
// either end of its page. Only the pool's table says where: a slot has the size that was asked for,
// perhaps the alignment, and the address.
#include "heapwalk/google_tcmalloc/state.h"

enum {
	MOST_SLOT_BYTES = 2048, // most of it is two stacks
	MOST_POOL_PAGES = 4096,
};

static uint64_t search_slots(const struct ch_gtc *gtc, struct ch_range slots, uint64_t page,
                             uint64_t size)
{
	for (struct ch_scan scan = {.memory = gtc->memory, .rest = slots}; ch_scan_next(&scan);) {
		if (scan.value - page <= ch_gtc_page_size(gtc) - size &&
		    (ch_gtc_word(gtc, scan.address - CH_GTC_WORD) == size ||
		     ch_gtc_word(gtc, scan.address - 2 * (uint64_t)CH_GTC_WORD) == size))
			return scan.value;
	}
	return 0;
}

uint64_t ch_gtc_find_guarded_block(const struct ch_gtc *gtc, uint64_t page, uint64_t size)
{
	// The pointer to the table is followed by the bounds of the pool.
	CH_FOR_EACH (table, &gtc->pointers) {
		if (ch_range_contains(gtc->central, table->address))
			continue;
		struct ch_range pool = {ch_gtc_word(gtc, table->address + CH_GTC_WORD),
		                        ch_gtc_word(gtc, table->address + 2 * (uint64_t)CH_GTC_WORD)};
		uint64_t pages = (pool.end - pool.start) >> gtc->page_shift;
		if (!ch_range_contains(pool, page) || pages > MOST_POOL_PAGES ||
		    size > ch_gtc_page_size(gtc))
			continue;
		return search_slots(
		    gtc, (struct ch_range){table->value, table->value + pages / 2 * MOST_SLOT_BYTES}, page,
		    size);
	}
	return 0;
}
