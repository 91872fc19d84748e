// A heap matters for its delayed list: when a page is full, the first block that another thread
// frees goes there, and its page still counts it as used. Its queues also prove that no segment
// has been overlooked. Heaps are found from the pages that they own.
#include "heapwalk/mimalloc/state.h"

enum {
	EARLY_QUEUES = 1040, // until 2.1.4 they follow the table of direct pages, and the rest follows
	LAST_QUEUES = 1400,
	EARLY_TAIL = 216,
	BACKING_HEAP = 16,  // in a thread's data
	THREAD_DATA = 8192, // the least that is mapped for a thread's heap and its data
};

struct reading {
	struct ch_mi *mi;
	struct ch_map numbers; // 1 + the order in which each heap was met
	struct ch_map lost;    // segments that were reported
};

bool ch_mi_is_heap(const struct ch_mi *mi, uint64_t address, struct ch_mi_heap_layout *ret)
{
	uint64_t thread_data = ch_mi_word(mi, address);
	if (!ch_memory_bytes(mi->memory, thread_data, 8) ||
	    ch_mi_word(mi, ch_mi_word(mi, thread_data + BACKING_HEAP)) != thread_data)
		return false;
	unsigned queues = EARLY_QUEUES;
	while (!ch_mi_is_queue_table(mi, address + queues, CH_MI_QUEUE_SIZE)) {
		queues += 8;
		if (queues > LAST_QUEUES)
			return false;
	}
	unsigned end = queues + CH_MI_QUEUES * CH_MI_QUEUE_SIZE;
	*ret = (struct ch_mi_heap_layout){.queues = queues, .delayed = 8, .keys = 40, .size = end};
	if (queues <= EARLY_QUEUES + 8) {
		// From 2.0.7 the number of an arena comes before the random cookie.
		unsigned shift = ch_mi_word(mi, address + end + 16) >> 32 ? 0 : 8;
		*ret = (struct ch_mi_heap_layout){queues, end, end + 24 + shift, end + EARLY_TAIL + shift};
	}
	return true;
}

static void follow_delayed_list(struct ch_mi *mi, uint64_t heap,
                                const struct ch_mi_heap_layout *layout)
{
	uint64_t keys[2] = {ch_mi_word(mi, heap + layout->keys),
	                    ch_mi_word(mi, heap + layout->keys + 8)};
	uint64_t holder = heap + layout->delayed, link = ch_mi_word(mi, holder);
	struct ch_range last = {0};
	for (uint64_t block = link; block;) {
		struct ch_mi_page *page = ch_mi_page_at(mi, block);
		uint32_t slot;
		if (!page || page->is_unreadable || !ch_mi_slot(page, block, page->capacity, &slot)) {
			if (mi->walk->partial || mi->walk->lacks_memory || !last.start)
				ch_walk_report_structure(mi->walk, holder,
				                         "the delayed list of the heap at %#" PRIx64
				                         " breaks off; some free blocks may count as live",
				                         heap);
			else
				ch_walk_report(
				    mi->walk,
				    (struct ch_finding){.kind = CH_DAMAGE_LINK,
				                        .address = holder,
				                        .expected = "a link to a free block, or the end "
				                                    "of the list",
				                        .found = link,
				                        .block = last,
				                        .is_free = true},
				    "the link of a free block in a delayed list is overwritten; some free "
				    "blocks may count as live");
			return;
		}
		last = (struct ch_range){block, block + page->slot_size};
		if (!ch_mi_mark(mi, page, slot)) {
			ch_walk_report(mi->walk,
			               (struct ch_finding){.kind = CH_DAMAGE_DOUBLE_FREE,
			                                   .address = block,
			                                   .block = last,
			                                   .is_free = true},
			               "a block was freed twice: a delayed list comes to it a second time");
			return;
		}
		page->delayed++;
		holder = block;
		link = ch_mi_word(mi, block);
		block = mi->builds.items[page->build].is_encoded ? ch_mi_decode(link, keys, heap) : link;
	}
}

// Pages leave their queue before their segment is given up.
static void check_queued_page(struct reading *reading, uint64_t holder)
{
	struct ch_mi *mi = reading->mi;
	uint64_t record = ch_mi_word(mi, holder);
	if (!record || ch_mi_segment_at(mi, record) ||
	    !ch_map_add(&reading->lost, record / CH_MI_LEAST_SEGMENT))
		return;
	ch_walk_report_structure(mi->walk, record,
	                         "a queue of pages leads from %#" PRIx64 " to %#" PRIx64
	                         ", where no segment can be read; any blocks there are left out",
	                         holder, record);
}

static void read_heap(struct reading *reading, uint64_t heap, struct ch_mi_build *build)
{
	struct ch_mi *mi = reading->mi;
	struct ch_mi_heap_layout layout;
	if (!ch_mi_is_heap(mi, heap, &layout)) {
		ch_walk_report_structure(
		    mi->walk, heap,
		    "the heap at %#" PRIx64 " cannot be read; some free blocks may count as live", heap);
		return;
	}
	// Padding adds an entry to the table of direct pages.
	if (build && build->page->keys && layout.queues == EARLY_QUEUES + 8)
		build->is_padded = true;
	follow_delayed_list(mi, heap, &layout);
	for (uint64_t i = 0; i < CH_MI_QUEUES; i++)
		check_queued_page(reading, heap + layout.queues + i * CH_MI_QUEUE_SIZE);
	if (ch_mi_segment_at(mi, heap))
		return;
	uint64_t size = ch_process_module(mi->walk->process, heap) ? layout.size : THREAD_DATA;
	ch_ranges_add(&mi->walk->allocator.managed, heap, heap + size);
	mi->walk->allocator.overhead += size;
}

static uint32_t meet_heap(struct reading *reading, uint64_t heap, struct ch_mi_build *build)
{
	uint64_t number = ch_map_get(&reading->numbers, heap).number;
	if (!number) {
		number = reading->mi->walk->allocator.arenas.count + 1;
		ch_map_at(&reading->numbers, heap)->number = number;
		CH_PUSH(&reading->mi->walk->allocator.arenas, (struct ch_heap_arena){heap, number - 1});
		read_heap(reading, heap, build);
	}
	return number - 1;
}

// A main heap's cookie, just before its keys, is the secret of its segments.
static struct ch_mi_build *build_of(const struct ch_mi *mi, uint64_t heap)
{
	struct ch_mi_heap_layout layout;
	CH_FOR_EACH (build, &mi->builds)
		if (ch_mi_is_heap(mi, heap, &layout) &&
		    ch_mi_word(mi, heap + layout.keys - 8) == build->secret)
			return build;
	return NULL;
}

void ch_mi_read_heaps(struct ch_mi *mi)
{
	struct reading reading = {.mi = mi};
	CH_FOR_EACH (heap, &mi->main_heaps)
		meet_heap(&reading, *heap, build_of(mi, *heap));
	CH_FOR_EACH (page, &mi->pages) {
		struct ch_mi_build *build = &mi->builds.items[page->build];
		if (!page->heap)
			continue;
		page->arena = meet_heap(&reading, page->heap, build);
		check_queued_page(&reading, page->record + build->page->thread_free + 16);
	}
	ch_map_release(&reading.numbers);
	ch_map_release(&reading.lost);
}
