// Finds each copy of mimalloc 3 by its page map, chooses the layout that the most records fit, and
// hands the pages over. A cut dump that has lost the map is read from its arenas.
#include "heapwalk/mimalloc/v3/state.h"

enum {
	SAMPLE = 256,            // entries that choose the layout
	MOST_SEGMENT = 32 << 20, // adjacent pages make one task, up to this size
	MOST_RECORD_SLICES = 8,  // of records, before an arena's own record
	ENOUGH_RECORDS = 4,      // to prove a layout, though most entries may be stale
	LEAST_ARENA = 32 << 20,
	MOST_TRIES = 256,    // slices of a mapping at which no arena starts
	DIRECT_PAGES = 1032, // the size of a table in a thread's heap, before its queues
	MOST_HEAP_HEADER = 2048,
	MOST_QUEUE_SIZE = 40,
	MOST_COPIES = 16,
};

static bool read_entry(const struct ch_mi *mi, const struct ch_mi3_layout *layout,
                       struct ch_mi3_entry entry, struct ch_mi3_record *ret)
{
	// Before a block that is aligned to more than a slice, one slice holds only the record.
	return ch_mi3_read_record(mi, layout, entry.record, ret) &&
	       entry.slice + CH_MI_SLICE >= ret->page.extent.start &&
	       entry.slice < ret->page.extent.end;
}

static bool has_owner(const struct ch_mi3_record *record)
{
	return record->page.heap >= CH_LOWEST_ADDRESS;
}

static const struct ch_mi3_layout *choose_layout(const struct ch_mi *mi,
                                                 const ch_mi3_entries *entries)
{
	const struct ch_mi3_layout *best = NULL;
	size_t most = 0, step = entries->count / SAMPLE + 1;
	for (size_t i = 0; i < ch_mi3_layout_count; i++) {
		size_t present = 0, fits = 0, owned = 0;
		for (size_t j = 0; j < entries->count; j += step) {
			struct ch_mi3_record record;
			bool is_sound = read_entry(mi, &ch_mi3_layouts[i], entries->items[j], &record);
			present += !ch_walk_is_missing(mi->walk, entries->items[j].record);
			fits += is_sound;
			owned += is_sound && has_owner(&record);
		}
		if ((2 * fits > present || fits >= ENOUGH_RECORDS) && fits + owned > most) {
			most = fits + owned;
			best = &ch_mi3_layouts[i];
		}
	}
	return best;
}

static void read_entries(struct ch_mi3 *copy, const ch_mi3_entries *entries)
{
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (entry, entries) {
		struct ch_mi3_record record;
		if (!read_entry(copy->mi, copy->layout, *entry, &record))
			CH_PUSH(&copy->unsound, *entry);
		else if (ch_map_add(&seen, entry->record))
			CH_PUSH(&copy->records, record);
	}
}

// 3.0.1 leaves the entry of a page that it frees, and its record stays until it is overwritten.
static void drop_freed_pages(struct ch_mi3 *copy)
{
	size_t kept = 0;
	uint64_t covered = 0;
	CH_FOR_EACH (record, &copy->records) {
		const struct ch_mi_page *page = &record->page;
		const struct ch_mi3_arena *arena = ch_mi3_arena_at(copy, page->extent.start);
		if (!page->used && (page->extent.start < covered ||
		                    (arena && ch_mi3_is_free(copy->mi, arena, page->extent.start))))
			continue;
		covered = page->extent.end;
		copy->records.items[kept++] = *record;
	}
	copy->records.count = kept;
}

// The mapping of a freed page may be gone, or be another page's, or hold anything at all. Damage
// shows only where the record's origin is still this mapping.
static bool may_be_stale(const struct ch_mi3 *copy, uint64_t address)
{
	const struct ch_mi *mi = copy->mi;
	struct ch_mi3_record record;
	return copy->layout->may_keep_entries && !ch_walk_is_missing(mi->walk, address) &&
	       (address - ch_mi_word(mi, address + copy->layout->origin) >= CH_MI3_REGION ||
	        ch_mi3_read_record(mi, copy->layout, address, &record));
}

// In an arena, its bitmap tells whether such an entry still counts.
static void check_unsound_entries(struct ch_mi3 *copy)
{
	struct ch_mi *mi = copy->mi;
	CH_FOR_EACH (entry, &copy->unsound)
		if (!ch_mi3_arena_at(copy, entry->slice) && !may_be_stale(copy, entry->record) &&
		    !ch_calls_excuse(&mi->calls, entry->record, copy->layout->page.size))
			ch_mi3_report_entry(mi, *entry);
}

// A thread's heap points to records, and a record at the start of a page is one past the end of the
// block before it. Those pointers end with its queues.
static void manage_heap(const struct ch_mi *mi, uint64_t heap)
{
	for (uint64_t queues = heap + DIRECT_PAGES; queues < heap + MOST_HEAP_HEADER; queues += 8) {
		for (uint64_t size = CH_MI_QUEUE_SIZE; size <= MOST_QUEUE_SIZE; size += 8) {
			if (ch_mi_is_queue_table(mi, queues, size)) {
				ch_ranges_add(&mi->walk->allocator.managed, heap, queues + CH_MI_QUEUES * size);
				return;
			}
		}
	}
}

static uint32_t number_of_heap(struct ch_allocator *allocator, struct ch_map *numbers,
                               uint64_t heap)
{
	union ch_value *known = ch_map_at(numbers, heap);
	if (!known->number) {
		CH_PUSH(&allocator->arenas, (struct ch_heap_arena){heap, allocator->arenas.count});
		known->number = allocator->arenas.count;
	}
	return known->number - 1;
}

static void hand_over(struct ch_mi3 *copy)
{
	struct ch_mi *mi = copy->mi;
	struct ch_allocator *allocator = &mi->walk->allocator;
	CH_AUTO_MAP numbers = {0};
	CH_AUTO_MAP heaps = {0};
	CH_FOR_EACH (record, &copy->records) {
		ch_map_add(&mi->records, record->page.record);
		ch_ranges_add(&allocator->managed, record->mapping.start, record->mapping.end);
		if (has_owner(record) && ch_map_add(&heaps, record->page.heap))
			manage_heap(mi, record->page.heap);
		if (record->is_meta) {
			CH_PUSH(&mi->tables, record->page.extent);
			continue;
		}
		record->page.build = mi->builds.count;
		if (has_owner(record))
			record->page.arena = number_of_heap(allocator, &numbers, record->page.heap);
		CH_PUSH(&mi->pages, record->page);
	}
	// This is the only check of a page that lies in no arena.
	CH_FOR_EACH (record, &copy->records) {
		struct ch_mi3_record next;
		if (record->next && !mi->walk->partial && !ch_mi_is_record(mi, record->next) &&
		    ch_mi3_read_record(mi, copy->layout, record->next, &next) && next.page.used &&
		    !ch_calls_excuse(&mi->calls, record->next, copy->layout->page.size))
			ch_walk_report_structure(mi->walk, record->next,
			                         "the page map lacks the page at %#" PRIx64
			                         "; its blocks are left out",
			                         next.page.extent.start);
	}
	CH_PUSH(&mi->builds, (struct ch_mi_build){.page = &copy->layout->page});
	CH_ARRAY_RELEASE(&copy->records);
	CH_ARRAY_RELEASE(&copy->arenas);
	CH_ARRAY_RELEASE(&copy->unsound);
}

static void read_copy(struct ch_mi *mi, const struct ch_mi3_page_map *map, uint64_t variable)
{
	ch_mi3_entries entries = {0};
	ch_ranges submaps = {0};
	ch_mi3_read_page_map(mi, map, &entries, &submaps);
	struct ch_mi3 copy = {.mi = mi, .layout = choose_layout(mi, &entries)};
	mi->has_page_map |= !entries.count;
	if (copy.layout) {
		ch_ranges *managed = &mi->walk->allocator.managed;
		ch_ranges_add(managed, variable, variable + 8);
		CH_PUSH(managed, map->extent);
		CH_FOR_EACH (submap, &submaps)
			CH_PUSH(managed, *submap);
		mi->has_page_map = true;
		read_entries(&copy, &entries);
		ch_mi3_find_arenas(&copy);
		drop_freed_pages(&copy);
		check_unsound_entries(&copy);
		ch_mi3_check_arenas(&copy, true);
		hand_over(&copy);
	}
	CH_ARRAY_RELEASE(&entries);
	CH_ARRAY_RELEASE(&submaps);
}

static void find_page_maps(struct ch_mi *mi)
{
	CH_AUTO_MAP seen = {0};
	ch_ranges variables = {0};
	CH_FOR_EACH (module, &mi->walk->process->modules)
		ch_module_variables(mi->walk->process, module, &variables);
	struct ch_scan scan = {.memory = mi->memory, .ranges = &variables};
	while (seen.count < MOST_COPIES && ch_scan_next(&scan)) {
		struct ch_mi3_page_map map;
		if (scan.value % 4096 == 0 && ch_mi3_is_page_map(mi, scan.value, &map) &&
		    ch_map_add(&seen, scan.value))
			read_copy(mi, &map, scan.address);
	}
	CH_ARRAY_RELEASE(&variables);
}

// With no map to compare them to, the layout is the one that finds the most pages.
static void salvage_arena(struct ch_mi *mi, const struct ch_mi3_arena *arena)
{
	struct ch_mi3 best = {0};
	size_t most = 0;
	ch_walk_warn(mi->walk, CH_WARNING_MISSING_MEMORY,
	             "the dump lacks the page map; only the pages of arenas are listed");
	for (size_t i = 0; i < ch_mi3_layout_count; i++) {
		struct ch_mi3 trial = {.mi = mi, .layout = &ch_mi3_layouts[i]};
		size_t earlier = mi->tables.count;
		CH_PUSH(&trial.arenas, *arena);
		ch_mi3_check_arenas(&trial, false);
		size_t score = trial.records.count;
		CH_FOR_EACH (record, &trial.records)
			score += has_owner(record);
		if (score > most) {
			struct ch_mi3 loser = best;
			best = trial;
			trial = loser;
			most = score;
		} else {
			mi->tables.count = earlier;
		}
		CH_ARRAY_RELEASE(&trial.records);
		CH_ARRAY_RELEASE(&trial.arenas);
	}
	if (most)
		hand_over(&best);
}

// An arena starts near the start of a mapping, or behind another arena.
static void salvage(struct ch_mi *mi)
{
	CH_FOR_EACH (mapping, &mi->memory->segments) {
		if (mapping->path || mapping->end - mapping->start < LEAST_ARENA)
			continue;
		uint64_t start = (mapping->start + CH_MI_SLICE - 1) & -(uint64_t)CH_MI_SLICE;
		for (uint64_t tried = 0; tried < MOST_TRIES && start - mapping->start < mapping->present;) {
			struct ch_mi3_arena arena;
			uint64_t later = start + (uint64_t)MOST_RECORD_SLICES * CH_MI_SLICE;
			if (ch_mi3_read_arena(mi, start, start, &arena) ||
			    (start % CH_MI3_REGION == 0 && ch_mi3_read_arena(mi, later, start, &arena))) {
				salvage_arena(mi, &arena);
				start = arena.extent.end;
			} else {
				start += CH_MI_SLICE;
				tried++;
			}
		}
	}
}

static int by_address(const void *left, const void *right)
{
	const struct ch_mi_page *a = left, *b = right;
	return CH_COMPARE(a->extent.start, b->extent.start);
}

static void make_segments(struct ch_mi *mi)
{
	CH_SORT(&mi->pages, by_address);
	size_t kept = 0;
	struct ch_mi_segment *last = NULL;
	CH_FOR_EACH (page, &mi->pages) {
		if (last && page->extent.start < last->extent.end) {
			ch_walk_report_structure(mi->walk, page->record,
			                         "two pages claim the memory at %#" PRIx64 "; one is left out",
			                         page->extent.start);
			continue;
		}
		if (!last || last->extent.end != page->extent.start ||
		    page->extent.end - last->extent.start > MOST_SEGMENT) {
			CH_PUSH(&mi->segments, (struct ch_mi_segment){.extent = page->extent,
			                                              .first_page = kept,
			                                              .build = page->build});
			last = &mi->segments.items[mi->segments.count - 1];
		}
		last->extent.end = page->extent.end;
		mi->pages.items[kept++] = *page;
		last->end_page = kept;
	}
	mi->pages.count = kept;
}

void ch_mi3_find_pages(struct ch_mi *mi)
{
	find_page_maps(mi);
	if (!mi->builds.count && mi->walk->lacks_memory)
		salvage(mi);
	make_segments(mi);
	ch_ranges_normalize(&mi->tables);
	ch_ranges_normalize(&mi->arenas);
}
