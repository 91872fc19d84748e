// Reads the records of pages, and settles what a record does not tell about its build: where the
// first slot lies, and whether links are encoded. Each is decided by what fits the most pages.
#include "heapwalk/mimalloc/state.h"

enum {
	RESERVED = CH_MI_CAPACITY + 2, // offsets that every release shares
	FLAGS = 14,
	FREE = 16,
	HAS_ALIGNED = 2,
	DELAY_FLAGS = 3, // in the head of the thread-free list
	START_RULES = 4,
};

// Where the size has only 32 bits, this stands for the whole page.
static const uint64_t HUGE_BLOCK = (uint64_t)2 << 30;

bool ch_mi_add_page(struct ch_mi *mi, uint32_t build, uint64_t record, struct ch_range extent)
{
	const struct ch_mi_page_layout *layout = mi->builds.items[build].page;
	uint8_t bytes[128];
	if (!ch_memory_read(mi->memory, record, layout->size, bytes))
		return false;
	struct ch_mi_page page = {
	    .extent = extent,
	    .record = record,
	    .start = layout->start ? ch_load(bytes + layout->start, 8) : extent.start,
	    .slot_size = ch_load(bytes + layout->block_size, layout->block_size_size),
	    .lists = {ch_load(bytes + FREE, 8), ch_load(bytes + layout->local_free, 8),
	              ch_load(bytes + layout->thread_free, 8) & ~(uint64_t)DELAY_FLAGS},
	    .heap = ch_load(bytes + layout->thread_free + 8, 8),
	    .reserved = ch_load(bytes + RESERVED, 2),
	    .capacity = ch_load(bytes + CH_MI_CAPACITY, 2),
	    .used = ch_load(bytes + layout->used, layout->used_size),
	    .build = build,
	    .arena = CH_NO_ARENA,
	    .has_aligned = bytes[FLAGS] & HAS_ALIGNED,
	};
	if (layout->keys)
		memcpy(page.keys, bytes + layout->keys, sizeof(page.keys));
	if (!layout->start && page.slot_size == HUGE_BLOCK)
		page.slot_size = extent.end - extent.start;
	if (!page.reserved || page.capacity > page.reserved || page.slot_size < 8 ||
	    page.slot_size % 8 || !ch_range_contains(extent, page.start) ||
	    page.reserved > (extent.end - page.start) / page.slot_size)
		return false;
	CH_PUSH(&mi->pages, page);
	return true;
}

// Until 2.1.4 the record has no start, and small slots are shifted by a rule of the release.
static uint64_t start_by_rule(const struct ch_mi_page *page, unsigned rule)
{
	uint64_t size = page->slot_size;
	uint64_t shifts[START_RULES] = {
	    size <= 1024 ? 384 : 0, // 2.0.9
	    size <= 64    ? 3 * size
	    : size <= 512 ? size
	                  : 0,      // from 2.1.0
	    size <= 1024 ? 128 : 0, // from 2.0.3
	    0,
	};
	return page->extent.start + shifts[rule];
}

static bool fills_extent(const struct ch_mi_page *page)
{
	return page->reserved == (page->extent.end - page->start) / page->slot_size;
}

static bool is_link(const struct ch_mi_page *page, uint64_t address)
{
	uint32_t slot;
	return !address || ch_mi_slot(page, address, page->reserved, &slot);
}

static void settle_starts(struct ch_mi *mi, uint32_t build)
{
	size_t votes[START_RULES] = {0};
	unsigned best = 0;
	for (unsigned rule = 0; rule < START_RULES; rule++) {
		CH_FOR_EACH (page, &mi->pages) {
			struct ch_mi_page trial = *page;
			trial.start = start_by_rule(page, rule);
			votes[rule] += page->build == build && fills_extent(&trial) &&
			               is_link(&trial, page->lists[CH_MI_FREE]) &&
			               is_link(&trial, page->lists[CH_MI_LOCAL_FREE]);
		}
		if (votes[rule] > votes[best])
			best = rule;
	}
	CH_FOR_EACH (page, &mi->pages)
		if (page->build == build)
			page->start = start_by_rule(page, best);
}

// A build for Valgrind has keys for its canaries, and plain links.
static bool has_encoded_links(const struct ch_mi *mi, uint32_t build)
{
	int64_t lead = 0;
	CH_FOR_EACH (page, &mi->pages) {
		if (page->build != build || !page->lists[CH_MI_FREE])
			continue;
		uint64_t link = ch_mi_word(mi, page->lists[CH_MI_FREE]);
		lead += is_link(page, ch_mi_decode(link, page->keys, page->record)) - is_link(page, link);
	}
	return lead >= 0;
}

static void check_page(struct ch_mi *mi, struct ch_mi_page *page)
{
	uint64_t last = page->start + (page->capacity ? page->capacity - 1 : 0) * page->slot_size;
	page->is_unreadable = true;
	if (!fills_extent(page))
		ch_walk_report_structure(mi->walk, page->record,
		                         "the %" PRIu32 " blocks of %" PRIu64
		                         " bytes do not fill the page at %#" PRIx64 "; they are left out",
		                         page->reserved, page->slot_size, page->extent.start);
	else if (page->capacity > 1 &&
	         !(ch_memory_bytes(mi->memory, page->start, 8) && ch_memory_bytes(mi->memory, last, 8)))
		ch_walk_warn(mi->walk, CH_WARNING_MISSING_MEMORY,
		             "the dump lacks the page at %#" PRIx64 "; its blocks are left out",
		             page->extent.start);
	else
		page->is_unreadable = false;
}

void ch_mi_settle_pages(struct ch_mi *mi)
{
	for (uint32_t i = 0; i < mi->builds.count; i++) {
		struct ch_mi_build *build = &mi->builds.items[i];
		if (!build->segment)
			continue;
		if (!build->page->start)
			settle_starts(mi, i);
		build->is_encoded = build->page->keys && has_encoded_links(mi, i);
		// An older build may have keys and no padding, which its heaps tell.
		build->is_padded = build->page->keys && build->page->start;
	}
	uint64_t bits = 0;
	CH_FOR_EACH (page, &mi->pages) {
		check_page(mi, page);
		page->first_bit = bits;
		bits += page->is_unreadable ? 0 : (page->reserved + 63) / 64 * 64;
	}
	mi->unused = ch_alloc(bits / 64 + 1, sizeof(*mi->unused));
}
