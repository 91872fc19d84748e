// The slab allocator of nginx's shared zones. A zone is a mapping that starts with its record, some
// statistics and a descriptor for each page. A page is free, part of a large object, or cut into
// objects of one power of two, with a bitmap in the descriptor or at the start of the page.
#include "heapwalk/pools/walker.h"

// ngx_slab_pool_t
enum {
	ZONE_SMALLEST = 2,
	ZONE_SMALLEST_SHIFT,
	ZONE_DESCRIPTORS,
	ZONE_DESCRIPTORS_END,
	ZONE_STATISTICS = 9,
	ZONE_FREE_PAGES,
	ZONE_PAGES,
	ZONE_END,
	ZONE_WORDS,
};

// The last words of that record.
enum {
	TAIL_LOG_TEXT,
	TAIL_ADDRESS = 3,
	TAIL_WORDS,
};

// ngx_slab_page_t
enum {
	PAGE_BITS,
	PAGE_NEXT,
	PAGE_KIND, // in the low bits of a link
	PAGE_WORDS,
};

enum page_kind {
	WHOLE_PAGES,
	HALF_WORD_BITMAP,
	WORD_BITMAP,
	BITMAP_IN_PAGE,
};

// ngx_slab_stat_t
enum {
	STATISTICS_USED = 1,
	STATISTICS_WORDS = 4,
};

enum {
	DESCRIPTOR = PAGE_WORDS * CH_POOL_WORD,
	STATISTICS = STATISTICS_WORDS * CH_POOL_WORD,
	SMALLEST_SHIFT = 3,
	LARGEST_PAGE_SHIFT = 16,
	LONGEST_LOG_TEXT = 128,
};

#define STARTS_OBJECT (1ull << 63)

struct zone {
	uint64_t words[ZONE_WORDS];
	unsigned page_shift;
	uint64_t free_pages, used[LARGEST_PAGE_SHIFT]; // as counted here, by shift
};

static bool probe(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	(void)walk;
	const uint64_t *zone = block->words;
	return block->is_mapping && zone[ZONE_SMALLEST_SHIFT] == SMALLEST_SHIFT &&
	       zone[ZONE_SMALLEST] == 1 << SMALLEST_SHIFT && zone[ZONE_STATISTICS] > block->address &&
	       zone[ZONE_STATISTICS] < zone[ZONE_DESCRIPTORS] &&
	       zone[ZONE_DESCRIPTORS] - block->address < 1 << LARGEST_PAGE_SHIFT;
}

static bool list_cut_page(struct ch_pool_walk *walk, struct zone *zone, uint64_t address,
                          const uint64_t *page)
{
	enum page_kind kind = page[PAGE_KIND] & 3;
	unsigned exact = zone->page_shift - 6;
	unsigned shift = kind == WORD_BITMAP ? exact : page[PAGE_BITS] & 0xf;
	if (shift < SMALLEST_SHIFT || shift >= zone->page_shift ||
	    (shift < exact) != (kind == BITMAP_IN_PAGE) || (shift == exact) != (kind == WORD_BITMAP))
		return false;
	uint64_t count = 1ull << (zone->page_shift - shift), first = 0;
	uint64_t bitmap[(1 << (LARGEST_PAGE_SHIFT - SMALLEST_SHIFT)) / 64] = {
	    kind == WORD_BITMAP ? page[PAGE_BITS] : page[PAGE_BITS] >> 32};
	if (kind == BITMAP_IN_PAGE) {
		first = CH_MAX(count / 8 >> shift, 1);
		if (!ch_pool_read(walk, address, count / 64, bitmap))
			return false;
	}
	for (uint64_t slot = first; slot < count; slot++) {
		if (bitmap[slot / 64] >> slot % 64 & 1) {
			ch_pool_add_object(walk, address + (slot << shift), 1ull << shift);
			zone->used[shift]++;
		}
	}
	return true;
}

static bool list_pages(struct ch_pool_walk *walk, struct zone *zone)
{
	const uint64_t *words = zone->words;
	uint64_t count = (words[ZONE_DESCRIPTORS_END] - words[ZONE_DESCRIPTORS]) / DESCRIPTOR;
	if (words[ZONE_PAGES] < words[ZONE_DESCRIPTORS_END] || words[ZONE_PAGES] > words[ZONE_END] ||
	    count > (words[ZONE_END] - words[ZONE_PAGES]) >> zone->page_shift)
		return false;
	for (uint64_t i = 0, length; i < count; i += length) {
		uint64_t page[PAGE_WORDS], address = words[ZONE_PAGES] + (i << zone->page_shift);
		if (!ch_pool_read(walk, words[ZONE_DESCRIPTORS] + i * DESCRIPTOR, PAGE_WORDS, page))
			return false;
		bool is_cut = (page[PAGE_KIND] & 3) != WHOLE_PAGES;
		length = is_cut ? 1 : page[PAGE_BITS] & ~STARTS_OBJECT;
		if (!length || length > count - i || (is_cut && !list_cut_page(walk, zone, address, page)))
			return false;
		if (!is_cut && page[PAGE_BITS] & STARTS_OBJECT)
			ch_pool_add_object(walk, address, length << zone->page_shift);
		else if (!is_cut)
			zone->free_pages += length;
	}
	return true;
}

// Another worker may have been between changing a bitmap and its count.
static bool agrees_with_statistics(const struct ch_pool_walk *walk, const struct zone *zone)
{
	for (unsigned shift = SMALLEST_SHIFT; shift < zone->page_shift; shift++) {
		uint64_t counts[STATISTICS_WORDS];
		if (!ch_pool_read(walk,
		                  zone->words[ZONE_STATISTICS] + (shift - SMALLEST_SHIFT) * sizeof(counts),
		                  STATISTICS_WORDS, counts) ||
		    counts[STATISTICS_USED] - zone->used[shift] + 1 > 2)
			return false;
	}
	return zone->words[ZONE_FREE_PAGES] - zone->free_pages + 1 <= 2;
}

// The text for messages has the name that the configuration gave: ` in limit_req zone "NAME"`.
static uint32_t add_pool(struct ch_pool_walk *walk, uint64_t log_text)
{
	CH_AUTO_FREE char *text = ch_memory_string(walk->memory, log_text, LONGEST_LOG_TEXT);
	const char *quote = text && strncmp(text, " in ", 4) == 0 ? strchr(text, '"') : NULL;
	int length = quote ? (int)strcspn(quote + 1, "\"") : 0;
	CH_AUTO_FREE char *name =
	    ch_format("nginx zone%s%.*s", length ? " " : "", length, length ? quote + 1 : "");
	return ch_pool_add(walk, (struct ch_pool){name, CH_POOL_FREES_EACH, 0});
}

static void try_zone(struct ch_pool_walk *walk, uint64_t address)
{
	struct zone zone = {0};
	uint64_t tail[TAIL_WORDS];
	if (!ch_pool_read(walk, address, ZONE_WORDS, zone.words))
		return;
	// A list of pages and a row of statistics for each size follow the record.
	uint64_t sizes = (zone.words[ZONE_DESCRIPTORS] - zone.words[ZONE_STATISTICS]) / STATISTICS;
	uint64_t record_end = zone.words[ZONE_STATISTICS] - sizes * DESCRIPTOR;
	zone.page_shift = SMALLEST_SHIFT + sizes;
	if (zone.page_shift < 12 || zone.page_shift > LARGEST_PAGE_SHIFT ||
	    !ch_pool_read(walk, record_end - sizeof(tail), TAIL_WORDS, tail) ||
	    tail[TAIL_ADDRESS] != address)
		return;
	size_t kept = walk->slabs.count;
	struct ch_slab slab = {.head = {address, record_end},
	                       .anchor = address,
	                       .pool = add_pool(walk, tail[TAIL_LOG_TEXT])};
	bool is_mapped = ch_pool_extent(walk, address, zone.words[ZONE_END] - address, &slab.extent);
	ch_pool_add_slab(walk, slab);
	if (!is_mapped || !list_pages(walk, &zone) || !agrees_with_statistics(walk, &zone))
		ch_pool_damaged(walk, kept, address);
}

static void walk_zones(struct ch_pool_walk *walk)
{
	CH_FOR_EACH (segment, &walk->memory->segments) {
		struct ch_pool_block block;
		if (!ch_ranges_contain(&walk->mappings, segment->start) ||
		    !ch_pool_load(walk, segment->start, segment->end - segment->start, &block))
			continue;
		block.is_mapping = true;
		if (probe(walk, &block))
			try_zone(walk, segment->start);
	}
}

const struct ch_pool_walker ch_pool_nginx_slab = {
    .name = "nginx slab",
    .probe = probe,
    .walk = walk_zones,
};
