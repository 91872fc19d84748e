// The page map is a radix tree from page number to Span, with its root among the module's
// variables. To find the root, take a span from a central list, and try each variable as the entry
// that leads to it, under each shape of tree that tcmalloc builds. The rest of PageHeap must then
// follow the root: two sets of large free spans, the rings of small ones, and the statistics.
#include "heapwalk/tcmalloc/state.h"

enum {
	RINGED_BYTES = 1 << 20, // free spans up to this size have a pair of rings for each length
	MAX_SET_WORDS = 16,     // for both sets
	STATISTICS_BYTES = 11 * 8,
	CLASS_CACHE_WORDS = 1 << 16,
	MAX_WITNESSES = 3,
};

static const struct shape {
	unsigned word, address_bits, levels;
} shapes[] = {{8, 48, 2}, {8, 48, 3}, {8, 64, 3}, {4, 32, 2}};

static struct ch_tc_page_map map_of_shape(struct shape shape, unsigned page_shift)
{
	unsigned bits = shape.address_bits - page_shift, third = (bits + 2) / 3;
	if (shape.levels == 2)
		return (struct ch_tc_page_map){.levels = 2, .bits = {bits / 2, bits - bits / 2}};
	return (struct ch_tc_page_map){.levels = 3, .bits = {third, third, bits - 2 * third}};
}

struct ch_tc_page_map ch_tc_rootless_page_map(const struct ch_tc *tc, unsigned levels)
{
	unsigned address_bits = tc->word == 8 ? 48 : 32;
	unsigned leaf = map_of_shape((struct shape){tc->word, address_bits, levels}, tc->page_shift)
	                    .bits[levels - 1];
	return (struct ch_tc_page_map){.levels = 2,
	                               .bits = {address_bits - tc->page_shift - leaf, leaf}};
}

static unsigned bits_below(const struct ch_tc_page_map *map, unsigned level)
{
	unsigned bits = 0;
	while (++level < map->levels)
		bits += map->bits[level];
	return bits;
}

uint64_t ch_tc_page_record(const struct ch_tc *tc, uint64_t page)
{
	const struct ch_tc_page_map *map = &tc->map;
	uint64_t node = map->root;
	for (unsigned level = 0; level < map->levels && (node || !level); level++) {
		uint64_t index = page >> bits_below(map, level) & (((uint64_t)1 << map->bits[level]) - 1);
		if (!level && ch_tc_is_salvaged(tc))
			node = ch_map_get(&map->leaves, index).number;
		else if (!ch_memory_word(tc->memory, node + index * tc->word, &node))
			return 0;
	}
	return node;
}

static bool is_ring(const struct ch_tc *tc, uint64_t head)
{
	return ch_tc_word(tc, ch_tc_word(tc, head, CH_TC_SPAN_NEXT), CH_TC_SPAN_PREVIOUS) == head;
}

// The size of a std::set depends on the C++ library, so look for where the rings begin.
static bool find_statistics(struct ch_tc *tc)
{
	uint64_t root_end = tc->map.root + ((uint64_t)tc->word << tc->map.bits[0]);
	unsigned rings = 2 * RINGED_BYTES >> tc->page_shift, ring_size = CH_TC_SPAN_WORDS * tc->word;
	unsigned best = rings / 2;
	tc->map.statistics = 0;
	for (unsigned sets = 0; sets <= MAX_SET_WORDS; sets++) {
		uint64_t first = root_end + sets * tc->word;
		unsigned sound = 0;
		for (unsigned i = 0; i < rings; i++)
			sound += is_ring(tc, first + i * ring_size);
		if (sound > best) {
			best = sound;
			tc->map.statistics = first + rings * ring_size;
		}
	}
	return tc->map.statistics;
}

static bool find_root(struct ch_tc *tc, struct shape shape, uint64_t record)
{
	uint64_t page = ch_tc_word(tc, record, CH_TC_SPAN_START);
	tc->map = map_of_shape(shape, tc->page_shift);
	unsigned tries = 0;
	for (struct ch_scan scan = {.memory = tc->memory, .ranges = &tc->data}; ch_scan_next(&scan);) {
		tc->map.root = scan.address - (page >> bits_below(&tc->map, 0)) * tc->word;
		if (scan.value % tc->word || !ch_ranges_contain(&tc->data, tc->map.root) ||
		    ch_tc_page_record(tc, page) != record)
			continue;
		if (find_statistics(tc))
			return true;
		if (++tries == 16)
			break;
	}
	return false;
}

// Before the root lies a cache of size classes. An entry is a page number whose low bits give way
// to a class, or else the filler that it started with.
static uint64_t page_heap_start(const struct ch_tc *tc)
{
	uint64_t start = tc->map.root, size = (uint64_t)CLASS_CACHE_WORDS * tc->word;
	const uint8_t *cache = ch_memory_bytes(tc->memory, start - size, size);
	for (; size; size -= tc->word, start -= tc->word) {
		uint64_t entry = cache ? ch_load(cache + size - tc->word, tc->word)
		                       : ch_tc_word(tc, start - tc->word, 0);
		if (entry & 0xf00 || (entry & 0xf000 && (uint32_t)entry != 0x80808080))
			break;
	}
	return start;
}

bool ch_tc_find_page_map(struct ch_tc *tc)
{
	unsigned witnesses = 0;
	for (unsigned ring = 2; ring < 2 * tc->class_count && witnesses < MAX_WITNESSES; ring++) {
		uint64_t head = ch_tc_central(tc, ring / 2) +
		                (ring % 2 ? CH_TC_CENTRAL_FULL_SPANS : CH_TC_CENTRAL_OPEN_SPANS) * tc->word;
		uint64_t record = ch_tc_word(tc, head, CH_TC_SPAN_NEXT);
		if (record == head || !is_ring(tc, head))
			continue;
		witnesses++;
		for (size_t i = 0; i < CH_LENGTH(shapes); i++) {
			if (shapes[i].word != tc->word || !find_root(tc, shapes[i], record))
				continue;
			ch_ranges_add(&tc->walk->allocator.managed, page_heap_start(tc),
			              tc->map.statistics + STATISTICS_BYTES);
			return true;
		}
	}
	return false;
}

struct reading {
	struct ch_tc *tc;
	uint64_t budget;    // nodes are disjoint, so together they are no larger than the dump
	uint64_t next_page; // past the last span
};

// Only a span's first and last entries are kept up to date. A stale entry is told by its Span,
// which starts elsewhere.
static void read_node(struct reading *reading, uint64_t node, unsigned level, uint64_t first_page)
{
	struct ch_tc *tc = reading->tc;
	uint64_t count = (uint64_t)1 << tc->map.bits[level], size = count * tc->word;
	const uint8_t *entries = ch_memory_bytes(tc->memory, node, size);
	if (!entries || size > reading->budget) {
		ch_walk_report_structure(tc->walk, 0,
		                         "the part of the page map at %#" PRIx64 " cannot be read", node);
		return;
	}
	reading->budget -= size;
	size_t spans_before = tc->spans.count;
	unsigned below = bits_below(&tc->map, level);
	struct ch_range rest = {node, node + size};
	for (struct ch_run run; ch_memory_next_run(tc->memory, &rest, &run);) {
		uint64_t end = (run.address + run.size - node) / tc->word;
		for (uint64_t i = (run.address - node) / tc->word; i < end; i++) {
			uint64_t entry = ch_load(entries + i * tc->word, tc->word);
			uint64_t page = first_page + (i << below);
			if (entry && below)
				read_node(reading, entry, level + 1, page);
			else if (entry && page >= reading->next_page)
				reading->next_page = page + ch_tc_add_span(tc, entry, page);
		}
	}
	if (level && tc->spans.count > spans_before)
		ch_ranges_add(&tc->records, node, node + size);
}

static void read_leaves(struct reading *reading)
{
	const struct ch_tc_page_map *map = &reading->tc->map;
	ch_ranges indexes = {0};
	for (size_t i = 0; i < map->leaves.capacity; i++) {
		if (map->leaves.entries[i].value.number)
			ch_ranges_add(&indexes, map->leaves.entries[i].key, map->leaves.entries[i].key + 1);
	}
	ch_ranges_normalize(&indexes);
	CH_FOR_EACH (range, &indexes) {
		for (uint64_t i = range->start; i < range->end; i++)
			read_node(reading, ch_map_get(&map->leaves, i).number, 1, i << map->bits[1]);
	}
	CH_ARRAY_RELEASE(&indexes);
}

void ch_tc_read_page_map(struct ch_tc *tc)
{
	struct reading reading = {.tc = tc};
	CH_FOR_EACH (segment, &tc->memory->segments)
		reading.budget += segment->present;
	if (ch_tc_is_salvaged(tc))
		read_leaves(&reading);
	else
		read_node(&reading, tc->map.root, 0, 0);
}
