// Two variables describe the size classes: a table of sizes, and an array in which each central
// list holds its own number, its size and the objects in a span. Each proves the other.
#include "heapwalk/google_tcmalloc/state.h"

enum {
	LEAST_CLASSES = 32, // fewer than any configuration has
	TABLES = 2048,      // the bytes before the sizes in which the pages of each class lie
	CACHE_LINE = 64,
	MOST_STRIDE = 8192,
	MOST_SIZE = 1 << 20,
	MOST_PAGES = 255,
	LEAST_PAGE_SHIFT = 12,
	// From a central list's number.
	LOCK = -8,
	SIZE = 8,
	OBJECTS = 16,
	MOST_HEAD_WORDS = 8, // of the transfer cache, which comes before it
};

// The sizes rise from 8. Shortly before them come the pages of each class, in bytes where
// gperftools has words.
static bool is_size_table(const struct ch_gtc *gtc, uint64_t table)
{
	static const uint8_t pages[] = {0, 1, 1, 1, 1, 1, 1, 1, 1};
	if (ch_gtc_int(gtc, table + 8) != 16)
		return false;
	for (uint64_t i = 1, last = 0; i <= LEAST_CLASSES; i++) {
		uint64_t size = ch_gtc_int(gtc, table + 4 * i);
		if (size <= last || size % 8 || size > 2 * last + 8)
			return false;
		last = size;
	}
	const uint8_t *before = ch_memory_bytes(gtc->memory, table - TABLES, TABLES);
	return before && memmem(before, TABLES, pages, sizeof(pages));
}

bool ch_gtc_find_size_table(struct ch_gtc *gtc)
{
	for (struct ch_scan scan = {.memory = gtc->memory, .ranges = &gtc->data};
	     ch_scan_next(&scan);) {
		// The table starts with 0, 8 and 16, and is aligned to four bytes.
		bool is_aligned = scan.value == (uint64_t)8 << 32;
		if (!is_aligned && scan.value != ((uint64_t)16 << 32 | 8))
			continue;
		gtc->size_table = scan.address - (is_aligned ? 0 : 4);
		if (is_size_table(gtc, gtc->size_table))
			return true;
	}
	return false;
}

static bool is_central_list(const struct ch_gtc *gtc, uint64_t list, uint64_t number)
{
	return ch_gtc_word(gtc, list) == number &&
	       ch_gtc_word(gtc, list + SIZE) == ch_gtc_int(gtc, gtc->size_table + 4 * number);
}

// 0 if these are not the lists.
static unsigned find_stride(const struct ch_gtc *gtc, uint64_t first)
{
	for (unsigned stride = CACHE_LINE; stride <= MOST_STRIDE; stride += CACHE_LINE) {
		if (is_central_list(gtc, first + stride, 2) &&
		    is_central_list(gtc, first + 2 * (uint64_t)stride, 3))
			return stride;
	}
	return 0;
}

static bool read_class(struct ch_gtc *gtc, uint64_t list, struct ch_gtc_class *class)
{
	uint64_t size = ch_gtc_word(gtc, list + SIZE), objects = ch_gtc_int(gtc, list + OBJECTS);
	if (!size)
		return true;
	if (size % 8 || size > MOST_SIZE || !objects || objects > CH_GTC_MOST_OBJECTS)
		return false;
	uint64_t pages = (size * objects + ch_gtc_page_size(gtc) - 1) >> gtc->page_shift;
	*class = (struct ch_gtc_class){.size = size,
	                               .objects = objects,
	                               .pages = pages,
	                               .is_locked = ch_gtc_is_locked(gtc, list + LOCK)};
	return pages <= MOST_PAGES && (pages << gtc->page_shift) / size == objects;
}

// `first` is the list of class 1, whose spans are one page of words.
static bool read_classes(struct ch_gtc *gtc, uint64_t first)
{
	uint64_t page = (uint64_t)ch_gtc_int(gtc, first + OBJECTS) * CH_GTC_WORD;
	if (page >> LEAST_PAGE_SHIFT == 0 || page & (page - 1))
		return false;
	gtc->page_shift = __builtin_ctzll(page);
	gtc->classes = ch_alloc(CH_GTC_MOST_CLASSES, sizeof(*gtc->classes));
	uint64_t list = first, number = 1;
	for (; number < CH_GTC_MOST_CLASSES && is_central_list(gtc, list, number); number++) {
		if (!read_class(gtc, list, &gtc->classes[number]))
			return false;
		list += gtc->central_stride;
	}
	gtc->class_count = number;
	// A list that is damaged must not pass for the end of the array.
	return number > LEAST_CLASSES && ch_gtc_word(gtc, list) != number &&
	       ch_gtc_word(gtc, list + gtc->central_stride) != number + 1;
}

// A transfer cache starts a cache line. The only pointer before its central list is to its slots.
static bool place_transfer_caches(struct ch_gtc *gtc, uint64_t first)
{
	for (uint64_t back = 1; back <= MOST_HEAD_WORDS; back++) {
		uint64_t slots = first - back * CH_GTC_WORD;
		if (!ch_gtc_is_metadata(gtc, ch_gtc_word(gtc, slots)))
			continue;
		gtc->slots_offset = (slots - CH_GTC_WORD) % CACHE_LINE + CH_GTC_WORD;
		gtc->central.start = slots - gtc->slots_offset - gtc->central_stride;
		gtc->central.end = gtc->central.start + (uint64_t)gtc->class_count * gtc->central_stride;
		return true;
	}
	return false;
}

bool ch_gtc_find_central_lists(struct ch_gtc *gtc)
{
	uint64_t first = 0;
	for (struct ch_scan scan = {.memory = gtc->memory, .ranges = &gtc->data};
	     ch_scan_next(&scan);) {
		if (ch_gtc_is_metadata(gtc, scan.value))
			CH_PUSH(&gtc->pointers, (struct ch_gtc_variable){scan.address, scan.value});
		else if (!first && scan.value == 1 && is_central_list(gtc, scan.address, 1) &&
		         (gtc->central_stride = find_stride(gtc, scan.address)))
			first = scan.address;
	}
	return first && read_classes(gtc, first) && place_transfer_caches(gtc, first);
}
