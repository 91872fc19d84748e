// Finds the size classes and the central lists among a module's variables.
//
// SizeMap is four arrays in a row: the class for each size, then by class the batch, the size and
// the pages of a span. The sizes start 0, 8, 16 and rise to 256 KiB, and the first array must agree
// with each of them. The largest class fills its span exactly, which gives the page size.
//
// The central lists are an array whose elements each hold their own index. Element 0 is never
// used, so its two rings of spans are empty and point at themselves.
#include "heapwalk/tcmalloc/state.h"

enum {
	MIN_PAGE = 4096,
	MAX_CENTRAL_STRIDE = 4096,
	CENTRAL_WITNESSES = 16,
};

static unsigned lookup_index(uint32_t size)
{
	return size <= 1024 ? (size + 7) / 8 : (size + 127) / 128 + 120;
}

static bool read_sizes(struct ch_tc *tc, uint64_t sizes)
{
	uint32_t last = 0;
	for (tc->class_count = 1; last < CH_TC_MAX_SMALL; tc->class_count++) {
		uint32_t size = ch_tc_int(tc, sizes, tc->class_count);
		if (tc->class_count == CH_TC_MAX_CLASSES || size <= last || size > CH_TC_MAX_SMALL ||
		    size % (size <= 1024 ? 8 : 128))
			return false;
		tc->classes[tc->class_count] = (struct ch_tc_class){.size = size};
		last = size;
	}
	// After the unused sizes, perhaps some padding, and the pages of class 0, come those of
	// class 1.
	unsigned end = tc->class_count;
	while (end < CH_TC_MAX_CLASSES && !ch_tc_int(tc, sizes, end))
		end++;
	tc->class_capacity = (end - tc->word / 4) & ~1U;
	return tc->class_capacity >= tc->class_count;
}

static bool lookup_agrees(const struct ch_tc *tc, uint64_t lookup_end)
{
	unsigned length = lookup_index(CH_TC_MAX_SMALL) + 1;
	const uint8_t *lookup = ch_memory_bytes(tc->memory, lookup_end - ((length + 3) & ~3U), length);
	if (!lookup)
		return false;
	unsigned index = 0;
	for (unsigned number = 1; number < tc->class_count; number++)
		for (; index <= lookup_index(tc->classes[number].size); index++)
			if (lookup[index] != number)
				return false;
	return true;
}

static bool read_size_map(struct ch_tc *tc, uint64_t sizes)
{
	if (!read_sizes(tc, sizes))
		return false;
	uint64_t batches = sizes - 4 * tc->class_capacity, pages = sizes + 4 * tc->class_capacity;
	pages += -pages % tc->word;
	uint64_t most_pages = ch_tc_word(tc, pages, tc->class_count - 1);
	if (!most_pages || most_pages > CH_TC_MAX_SMALL / MIN_PAGE || most_pages & (most_pages - 1) ||
	    !lookup_agrees(tc, batches))
		return false;
	tc->page_shift = __builtin_ctzll(CH_TC_MAX_SMALL / most_pages);
	for (unsigned number = 1; number < tc->class_count; number++) {
		struct ch_tc_class *class = &tc->classes[number];
		uint64_t count = ch_tc_word(tc, pages, number);
		if (count > (uint64_t)CH_TC_MAX_SPAN >> tc->page_shift ||
		    count << tc->page_shift < class->size)
			return false;
		class->pages = count;
		class->objects = (count << tc->page_shift) / class->size;
		class->batch = ch_tc_int(tc, batches, number);
	}
	ch_ranges_add(&tc->walk->allocator.managed, batches, pages + tc->class_capacity * tc->word);
	return true;
}

bool ch_tc_find_classes(struct ch_tc *tc)
{
	for (struct ch_scan scan = {.memory = tc->memory, .ranges = &tc->data}; ch_scan_next(&scan);) {
		for (unsigned half = 0; half < 8; half += 4) {
			uint64_t sizes = scan.address + half - 4;
			if ((uint32_t)(scan.value >> 8 * half) == 8 && ch_tc_int(tc, sizes, 2) == 16 &&
			    read_size_map(tc, sizes))
				return true;
		}
	}
	return false;
}

static bool points_into_module(const struct ch_tc *tc, uint64_t address, unsigned index)
{
	return ch_range_contains(tc->module->extent, ch_tc_word(tc, address, index));
}

// DefaultSysAllocator is a vtable pointer, two flags, its two sources of memory, and their names.
static bool is_system_allocator(const struct ch_tc *tc, uint64_t address)
{
	if (ch_tc_word(tc, address, 1) & ~(uint64_t)0x0101)
		return false;
	for (unsigned i = 2; i < 4; i++) {
		uint64_t source = ch_tc_word(tc, address, i);
		if (!ch_ranges_contain(&tc->data, source) || !points_into_module(tc, source, 0) ||
		    !points_into_module(tc, address, i + 2))
			return false;
	}
	return true;
}

// From 2.16, the source that calls mmap has a second word: where its last mapping ended. A block
// may start there. The word is known to be the source's when another of the three objects follows.
void ch_tc_claim_mmap_hint(struct ch_tc *tc)
{
	for (struct ch_scan scan = {.memory = tc->memory, .ranges = &tc->data}; ch_scan_next(&scan);) {
		if (!ch_range_contains(tc->module->extent, scan.value) ||
		    !is_system_allocator(tc, scan.address))
			continue;
		for (unsigned i = 0; i < 2; i++) {
			uint64_t hint = ch_tc_word(tc, scan.address, 2 + i) + tc->word, end = hint + tc->word;
			if ((end == scan.address || end == ch_tc_word(tc, scan.address, 3 - i)) &&
			    ch_tc_word(tc, hint, 0) % MIN_PAGE == 0)
				ch_ranges_add(&tc->walk->allocator.managed, hint, end);
		}
	}
}

static bool is_empty_ring(const struct ch_tc *tc, uint64_t head)
{
	return ch_tc_word(tc, head, CH_TC_SPAN_NEXT) == head &&
	       ch_tc_word(tc, head, CH_TC_SPAN_PREVIOUS) == head;
}

static bool find_stride(struct ch_tc *tc)
{
	for (tc->central_stride = 64; tc->central_stride <= MAX_CENTRAL_STRIDE;
	     tc->central_stride += 32) {
		unsigned number = 0;
		while (number < CENTRAL_WITNESSES &&
		       ch_tc_word(tc, ch_tc_central(tc, number), CH_TC_CENTRAL_CLASS) == number)
			number++;
		if (number == CENTRAL_WITNESSES)
			return true;
	}
	return false;
}

bool ch_tc_find_central_lists(struct ch_tc *tc)
{
	for (struct ch_scan scan = {.memory = tc->memory, .ranges = &tc->data}; ch_scan_next(&scan);) {
		if (scan.value != scan.address - CH_TC_SPAN_NEXT * tc->word)
			continue;
		tc->central = scan.value - CH_TC_CENTRAL_FULL_SPANS * tc->word;
		if (ch_tc_word(tc, tc->central, CH_TC_CENTRAL_CLASS) == 0 &&
		    is_empty_ring(tc, scan.value) &&
		    is_empty_ring(tc, tc->central + CH_TC_CENTRAL_OPEN_SPANS * tc->word) && find_stride(tc))
			return true;
	}
	return false;
}
