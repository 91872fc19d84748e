// An arena has a bit for each slice that is free. Every other slice must be a page or hold
// mimalloc's own data, which proves that the page map has lost nothing.
#include "heapwalk/mimalloc/v3/state.h"

enum {
	SUBPROCESS = 24,  // in the record of an arena, after its origin
	MOST_HEADER = 24, // words before the pointers to its bitmaps
	BITMAPS = 4,      // of slices. The pointer to the table of records follows them
	CHUNK_BITS = 512, // a bitmap is made of chunks, and starts with their number
	MOST_CHUNKS = 512,
	MOST_INFO = 64 << 20,
	SUBPROCESS_WORDS = 192, // its array of arenas lies within these
	HEAP_LINKS = 32,        // the start of a heap, with its subprocess and its neighbours
	MOST_ARENAS = 1024,
	META_REACH = 16 << 10, // a thread's heap, at whose end lies its origin
};

static bool is_bitmap(const struct ch_mi *mi, uint64_t record, uint64_t address, uint64_t chunks)
{
	return address - record < MOST_INFO && address % 64 == 0 && ch_mi_word(mi, address) == chunks;
}

bool ch_mi3_read_arena(const struct ch_mi *mi, uint64_t record, uint64_t start,
                       struct ch_mi3_arena *ret)
{
	uint64_t words[MOST_HEADER + BITMAPS + 1];
	if (start >> 57 || !ch_memory_read(mi->memory, record, sizeof(words), words))
		return false;
	for (unsigned i = SUBPROCESS / 8 + 3; i < MOST_HEADER; i++) {
		uint64_t chunks = words[i] - record < MOST_INFO ? ch_mi_word(mi, words[i]) : 0;
		if (!chunks || chunks > MOST_CHUNKS || words[i + 1] <= words[i] + chunks * 64 ||
		    !is_bitmap(mi, record, words[i + 1], chunks) ||
		    !is_bitmap(mi, record, words[i + 2], chunks))
			continue;
		for (unsigned j = SUBPROCESS / 8 + 1; j + 1 < i; j++) {
			uint64_t slices = words[j], info = words[j + 1], table = words[i + BITMAPS];
			if ((slices + CHUNK_BITS - 1) / CHUNK_BITS != chunks || !info || info >= slices ||
			    words[i + 1] >= start + info * CH_MI_SLICE)
				continue;
			*ret = (struct ch_mi3_arena){
			    .extent = {start, start + slices * CH_MI_SLICE},
			    .record = record,
			    .subprocess = words[SUBPROCESS / 8],
			    .info_slices = info,
			    .free_bits = words[i + 1] - chunks * 64,
			    .records =
			        table - record < MOST_INFO && ch_mi_word(mi, table) != chunks ? table : 0,
			};
			return true;
		}
	}
	return false;
}

const struct ch_mi3_arena *ch_mi3_arena_at(const struct ch_mi3 *copy, uint64_t address)
{
	CH_FOR_EACH (arena, &copy->arenas)
		if (ch_range_contains(arena->extent, address))
			return arena;
	return NULL;
}

bool ch_mi3_is_free(const struct ch_mi *mi, const struct ch_mi3_arena *arena, uint64_t slice)
{
	uint64_t index = (slice - arena->extent.start) / CH_MI_SLICE;
	return ch_mi_load(mi, arena->free_bits + index / 8, 1) >> index % 8 & 1;
}

static bool add_arena(struct ch_mi3 *copy, uint64_t record, uint64_t start)
{
	struct ch_mi3_arena arena;
	if (copy->arenas.count >= MOST_ARENAS || !ch_mi3_read_arena(copy->mi, record, start, &arena))
		return false;
	CH_FOR_EACH (other, &copy->arenas)
		if (other->extent.start < arena.extent.end && start < other->extent.end)
			return false;
	CH_PUSH(&copy->arenas, arena);
	return true;
}

void ch_mi3_find_arenas(struct ch_mi3 *copy)
{
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (record, &copy->records) {
		if (record->arena && ch_map_add(&seen, record->arena) &&
		    !add_arena(copy, record->arena, record->arena_start))
			ch_walk_report_structure(copy->mi->walk, record->arena,
			                         "the arena at %#" PRIx64
			                         " cannot be read; its free memory is left out",
			                         record->arena);
	}
	// An arena whose pages have all been freed still holds what the program wrote there.
	for (size_t i = 0, count = copy->arenas.count; i < count; i++) {
		struct ch_mi3_arena known = copy->arenas.items[i];
		if (!ch_map_add(&seen, known.subprocess))
			continue;
		ch_ranges *managed = &copy->mi->walk->allocator.managed;
		for (uint64_t j = 0; j < SUBPROCESS_WORDS; j++) {
			uint64_t link = known.subprocess + 8 * j, record = ch_mi_word(copy->mi, link);
			// A link to a heap that lies in a slot would keep the block before it alive.
			if (ch_mi_word(copy->mi, record) == known.subprocess) {
				ch_ranges_add(managed, link, link + 8);
				if (ch_process_module(copy->mi->walk->process, record))
					ch_ranges_add(managed, record, record + HEAP_LINKS);
			}
			if (ch_mi_word(copy->mi, record + SUBPROCESS) == known.subprocess &&
			    ch_map_add(&seen, record))
				add_arena(copy, record, record - (known.record - known.extent.start));
		}
	}
}

// The record lies at the start of the page, or in a table of the arena or of the region.
static bool find_page(struct ch_mi3 *copy, const struct ch_mi3_arena *arena, uint64_t slice,
                      struct ch_mi3_record *ret)
{
	const struct ch_mi3_layout *layout = copy->layout;
	uint64_t table = layout->has_regions ? slice & -(uint64_t)CH_MI3_REGION : arena->records;
	uint64_t first = layout->has_regions ? table : arena->extent.start;
	uint64_t places[] = {table ? table + (slice - first) / CH_MI_SLICE * layout->page.size : 0,
	                     slice};
	for (size_t i = 0; i < CH_LENGTH(places); i++)
		if (ch_mi3_read_record(copy->mi, layout, places[i], ret) && ret->arena == arena->record &&
		    ret->page.extent.start == slice && ret->page.extent.end <= arena->extent.end)
			return true;
	return false;
}

// What mimalloc allocates for itself holds its own origin: this arena, this slice, and one slice.
static bool is_meta_slice(const struct ch_mi3 *copy, const struct ch_mi3_arena *arena,
                          uint64_t slice)
{
	uint64_t index = (slice - arena->extent.start) / CH_MI_SLICE;
	if (index < arena->info_slices ||
	    (copy->layout->has_regions &&
	     slice % CH_MI3_REGION < (uint64_t)CH_MI3_REGION / CH_MI_SLICE * copy->layout->page.size))
		return true;
	struct ch_scan scan = {.memory = copy->mi->memory, .rest = {slice, slice + META_REACH}};
	while (ch_scan_next(&scan))
		if (scan.value == arena->record &&
		    ch_mi_word(copy->mi, scan.address + 8) == ((uint64_t)1 << 32 | index))
			return scan.address != slice + copy->layout->origin;
	return false;
}

// A thread holds slices with no page while it makes, frees or purges one.
static bool may_be_claiming(const struct ch_mi *mi)
{
	bool is_library = ch_find_named_module(mi->walk->process, CH_MI_LIBRARY);
	CH_FOR_EACH (call, &mi->calls.threads)
		if (call->thread->is_in_system_call ? call->evidence >= CH_CALL_CALLER
		                                    : call->evidence || !is_library)
			return true;
	return mi->calls.has_unknown_thread;
}

static int by_slice(const void *key, const void *item)
{
	return CH_COMPARE(*(const uint64_t *)key, ((const struct ch_mi3_entry *)item)->slice);
}

// `lost` is in use, and neither a page nor mimalloc's own.
static void report_lost(struct ch_mi3 *copy, struct ch_range lost)
{
	struct ch_mi *mi = copy->mi;
	const struct ch_mi3_entry *entry = copy->unsound.count
	                                       ? bsearch(&lost.start, copy->unsound.items,
	                                                 copy->unsound.count, sizeof(*entry), by_slice)
	                                       : NULL;
	bool is_mapped = entry && !copy->layout->may_keep_entries;
	if (is_mapped ? ch_calls_may_hold(&mi->calls, entry->record, copy->layout->page.size)
	              : !mi->walk->lacks_memory && may_be_claiming(mi))
		mi->calls.is_seen = true;
	else if (entry)
		ch_mi3_report_entry(mi, *entry);
	else if (!mi->walk->partial)
		ch_walk_warn_unreadable(mi->walk,
		                        "the %" PRIu64 " KiB in use at %#" PRIx64
		                        " belong to no page; any blocks there are left out",
		                        (lost.end - lost.start) >> 10, lost.start);
}

static void check_arena(struct ch_mi3 *copy, const struct ch_mi3_arena *arena,
                        const ch_ranges *covered, bool has_page_map)
{
	struct ch_mi *mi = copy->mi;
	ch_ranges lost = {0};
	for (struct ch_range rest = arena->extent, gap; ch_ranges_next_gap(covered, &rest, &gap);) {
		for (uint64_t slice = gap.start; slice < gap.end; slice += CH_MI_SLICE) {
			struct ch_mi3_record record;
			if (ch_mi3_is_free(mi, arena, slice))
				continue;
			if (find_page(copy, arena, slice, &record) && record.page.extent.end <= gap.end) {
				// A page is in the map for as long as it has a block in use.
				if (record.page.used || !has_page_map)
					CH_PUSH(&copy->records, record);
				slice = record.page.extent.end - CH_MI_SLICE;
			} else {
				ch_ranges_add(is_meta_slice(copy, arena, slice) ? &mi->tables : &lost, slice,
				              slice + CH_MI_SLICE);
			}
		}
	}
	ch_ranges_normalize(&lost);
	CH_FOR_EACH (range, &lost)
		report_lost(copy, *range);
	CH_ARRAY_RELEASE(&lost);
}

void ch_mi3_check_arenas(struct ch_mi3 *copy, bool has_page_map)
{
	ch_ranges covered = {0};
	CH_FOR_EACH (record, &copy->records)
		CH_PUSH(&covered, record->page.extent);
	ch_ranges_normalize(&covered);
	CH_FOR_EACH (arena, &copy->arenas) {
		check_arena(copy, arena, &covered, has_page_map);
		CH_PUSH(&copy->mi->arenas, arena->extent);
		CH_PUSH(&copy->mi->subprocesses, arena->subprocess);
	}
	CH_ARRAY_RELEASE(&covered);
}
