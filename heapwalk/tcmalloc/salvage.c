// A core that is cut short loses a shared library's variables long before it loses the heap. Much
// of what they say is in the heap's metadata too: a thread cache has the size of each class, and
// the leaves of the page map lead to the spans.
//
// A leaf is found by vote. Any word that points at a span, and whose twin lies as far on as the
// span is long, could be that span's entry, and so proposes where the leaf starts. Leaves
// come in two sizes, and the one that leads to more spans is taken.
//
// The transfer caches are gone for good. But every free object begins with a link, to an object of
// its class or to nothing, so one that begins with anything else is live.
#include "heapwalk/tcmalloc/state.h"

enum {
	LEAST_PAGE_SHIFT = 12,
	MOST_PAGE_SHIFT = 18,
	LEAST_CLASSES = 32,
	LEAST_VOTES = 3,
	CELL_SHIFT = 23, // a chunk of metadata reaches no farther than the next cell
	MOST_CELLS = 256,
};

// `last` is where a thread cache would keep the size of the largest class.
static bool read_classes(struct ch_tc *tc, uint64_t last)
{
	uint64_t stride = ch_tc_thread_list_size(tc);
	unsigned count = 1;
	for (uint32_t size = CH_TC_MAX_SMALL; size != 8; count++) {
		uint32_t smaller = ch_tc_int(tc, last - count * stride, 0);
		if (!smaller || smaller >= size || smaller % 8 || count == CH_TC_MAX_CLASSES - 1)
			return false;
		size = smaller;
	}
	if (count < LEAST_CLASSES)
		return false;
	tc->class_count = count + 1;
	for (unsigned number = 1; number <= count; number++)
		tc->classes[number] = (struct ch_tc_class){
		    .size = ch_tc_int(tc, last - (count - number) * stride, 0), .lost = true};
	return true;
}

// Returns an address in the cache, or 0.
static uint64_t find_thread_cache(struct ch_tc *tc)
{
	ch_ranges anonymous = {0};
	CH_FOR_EACH (segment, &tc->memory->segments) {
		if (!segment->path)
			ch_ranges_add(&anonymous, segment->start, segment->end);
	}
	uint64_t found = 0;
	for (struct ch_scan scan = {.memory = tc->memory, .ranges = &anonymous};
	     !found && ch_scan_next(&scan);) {
		if ((uint32_t)scan.value == CH_TC_MAX_SMALL && read_classes(tc, scan.address))
			found = scan.address;
	}
	CH_ARRAY_RELEASE(&anonymous);
	return found;
}

struct entry {
	uint64_t address, page;
};

struct search {
	struct ch_tc *tc;
	ch_ranges cells; // grows as it is scanned
	struct ch_map seen_cells;
	CH_ARRAY(struct entry) entries;
	uint64_t shift_votes[MOST_PAGE_SHIFT + 1];
};

static void add_cells_around(struct search *search, uint64_t address)
{
	uint64_t middle = address >> CELL_SHIFT;
	for (uint64_t cell = middle - (middle > 0); cell <= middle + 1; cell++) {
		if (search->cells.count < MOST_CELLS && ch_map_add(&search->seen_cells, cell))
			ch_ranges_add(&search->cells, cell << CELL_SHIFT, (cell + 1) << CELL_SHIFT);
	}
}

static void consider(struct search *search, uint64_t address, uint64_t record)
{
	const struct ch_tc *tc = search->tc;
	uint64_t page = ch_tc_word(tc, record, CH_TC_SPAN_START);
	if (!page || page >> (48 - LEAST_PAGE_SHIFT))
		return;
	uint64_t length = ch_tc_word(tc, record, CH_TC_SPAN_LENGTH);
	if (!length || length > UINT32_MAX || ch_tc_word(tc, address, length - 1) != record)
		return;
	CH_PUSH(&search->entries, (struct entry){address, page});
	// A span's free objects lie in its own pages, which gives the size of a page.
	uint64_t object = ch_tc_word(tc, record, CH_TC_SPAN_OBJECTS);
	for (unsigned shift = LEAST_PAGE_SHIFT; shift <= MOST_PAGE_SHIFT; shift++) {
		if ((object >> shift) - page < length) {
			search->shift_votes[shift]++;
			add_cells_around(search, record);
		}
	}
}

// Returns how many spans they lead to.
static size_t elect_leaves(struct ch_tc *tc, const struct search *search, unsigned levels)
{
	ch_map_release(&tc->map.leaves);
	tc->map = ch_tc_rootless_page_map(tc, levels);
	CH_AUTO_MAP votes = {0};
	CH_AUTO_MAP most = {0};
	unsigned bits = tc->map.bits[1];
	CH_FOR_EACH (entry, &search->entries) {
		uint64_t index = entry->page >> bits;
		uint64_t leaf = entry->address - (entry->page - (index << bits)) * tc->word;
		if (index >> tc->map.bits[0] ||
		    !ch_memory_bytes(tc->memory, leaf, (uint64_t)tc->word << bits))
			continue;
		const uint64_t key[] = {index, leaf};
		uint64_t count = ++ch_map_at(&votes, ch_hash_bytes(key, sizeof(key)))->number;
		if (count >= LEAST_VOTES && count > ch_map_get(&most, index).number) {
			ch_map_at(&most, index)->number = count;
			ch_map_at(&tc->map.leaves, index)->number = leaf;
		}
	}
	tc->spans.count = tc->records.count = 0;
	ch_tc_read_page_map(tc);
	return tc->spans.count;
}

bool ch_tc_salvage_spans(struct ch_tc *tc)
{
	uint64_t cache = find_thread_cache(tc);
	if (!cache)
		return false;
	struct search search = {.tc = tc};
	add_cells_around(&search, cache);
	for (struct ch_scan scan = {.memory = tc->memory, .ranges = &search.cells};
	     ch_scan_next(&scan);) {
		if (scan.value % tc->word == 0)
			consider(&search, scan.address, scan.value);
	}
	tc->page_shift = LEAST_PAGE_SHIFT;
	for (unsigned shift = LEAST_PAGE_SHIFT; shift <= MOST_PAGE_SHIFT; shift++) {
		if (search.shift_votes[shift] > search.shift_votes[tc->page_shift])
			tc->page_shift = shift;
	}
	if (search.shift_votes[tc->page_shift] >= LEAST_VOTES) {
		size_t by_three = tc->word == 8 ? elect_leaves(tc, &search, 3) : 0;
		if (elect_leaves(tc, &search, 2) < by_three)
			elect_leaves(tc, &search, 3);
	}
	CH_ARRAY_RELEASE(&search.cells);
	CH_ARRAY_RELEASE(&search.entries);
	ch_map_release(&search.seen_cells);
	return tc->spans.count;
}

bool ch_tc_cannot_be_free(const struct ch_tc *tc, const struct ch_tc_span *span, uint64_t object)
{
	uint64_t link, bit;
	if (!ch_memory_word(tc->memory, object, &link) || !link)
		return false;
	const struct ch_segment *segment = link % 8 ? NULL : ch_memory_segment(tc->memory, link);
	if (!segment)
		return link % 8 || !tc->walk->process->lacks_mappings;
	size_t index = ch_tc_span_after(tc, link);
	// It may lead into a span that is not known.
	if (index == tc->spans.count || tc->spans.items[index].start > link)
		return segment->path && ch_process_module(tc->walk->process, link);
	const struct ch_tc_span *target = &tc->spans.items[index];
	if (target->kind == CH_TC_UNREADABLE && !target->class)
		return false;
	return target->class != span->class || !ch_tc_object_bit(tc, target, link, &bit);
}
