// A thread arena's heaps are aligned, and chained backwards from the one that holds its top. A
// contiguous main heap runs from sbrk_base to the end of its top. Once sbrk has failed, the main
// arena takes mappings that nothing lists: each is a chain of chunks from a page boundary to
// fenceposts, and together they add up to the arena's system_mem.
#include "heapwalk/glibc/regions.h"

#include "heapwalk/glibc/arenas.h"
#include "heapwalk/glibc/chunks.h"

enum {
	LONG_CHAIN = 64,
	MOST_TRIES = 16,
	HUGE_PAGES_PER_HEAP = 4
};

static void add_region(struct ch_glibc *glibc, struct ch_glibc_arena *arena, struct ch_range extent,
                       uint64_t first)
{
	first = ch_glibc_chunk_from(&glibc->layout, first);
	CH_PUSH(&glibc->regions,
	        (struct ch_glibc_region){.extent = extent, .first = first, .arena = arena});
}

// The start of struct heap_info.
struct heap {
	uint64_t arena, previous, size, accessible;
};

static uint64_t heap_reservation(const struct ch_glibc *glibc, uint64_t start, uint64_t size)
{
	uint64_t usual = glibc->layout.word == 8 ? 64 << 20 : 1 << 20;
	uint64_t huge = HUGE_PAGES_PER_HEAP * glibc->arenas.items[0].params.huge_page;
	return CH_MIN(size <= huge && start % huge == 0 ? huge : usual, start & -start);
}

static bool read_heap(const struct ch_glibc *glibc, uint64_t start, uint64_t arena,
                      struct heap *heap)
{
	unsigned word = glibc->layout.word;
	*heap = (struct heap){ch_glibc_word(glibc, start), ch_glibc_word(glibc, start + word),
	                      ch_glibc_word(glibc, start + 2 * word),
	                      ch_glibc_word(glibc, start + 3 * word)};
	uint64_t alignment = ch_glibc_least_heap_alignment(glibc);
	bool is_first = arena - start < glibc->layout.page;
	return heap->arena == arena && ch_glibc_is_thread_arena_address(glibc, arena) &&
	       start % alignment == 0 && heap->previous % alignment == 0 &&
	       is_first == !heap->previous && heap->size && heap->size % glibc->layout.page == 0 &&
	       heap->size <= heap->accessible && heap->accessible <= (start & -start) &&
	       start + heap->accessible > start;
}

static void add_heap(struct ch_glibc *glibc, struct ch_glibc_arena *arena, uint64_t start,
                     const struct heap *heap)
{
	uint64_t header_size = arena->address % glibc->layout.page;
	uint64_t first = start + header_size + (heap->previous ? 0 : glibc->layout.arena_size);
	add_region(glibc, arena, (struct ch_range){start, start + heap->size}, first);
	uint64_t reserved = heap_reservation(glibc, start, heap->accessible);
	ch_glibc_claim(glibc, start, start + CH_MAX(reserved, heap->accessible));
}

// False unless they add up to what the arena says it has.
static bool follow_heaps(struct ch_glibc *glibc, struct ch_glibc_arena *arena, struct ch_map *seen)
{
	struct heap heap;
	uint64_t start = 0, total = 0;
	for (uint64_t size = ch_glibc_least_heap_alignment(glibc); size <= 4ULL << 30; size *= 2) {
		uint64_t guess = arena->top & -size;
		if (read_heap(glibc, guess, arena->address, &heap) && arena->top - guess < heap.size)
			start = guess;
	}
	for (; start && read_heap(glibc, start, arena->address, &heap) && ch_map_add(seen, start);
	     start = heap.previous) {
		add_heap(glibc, arena, start, &heap);
		total += heap.size;
	}
	if (total == arena->system_mem && total && !start)
		return true;
	ch_glibc_report(glibc, arena, ch_glibc_fault_at(glibc, start ? start : arena->top),
	                arena->address, "a heap of the arena");
	return false;
}

static void search_for_heaps(struct ch_glibc *glibc, struct ch_map *seen)
{
	struct ch_map arenas = {0};
	CH_FOR_EACH (arena, &glibc->arenas) {
		if (!arena->is_main)
			ch_map_at(&arenas, arena->address)->pointer = arena;
	}
	struct ch_glibc_scan scan = {.rest = {0, UINT64_MAX},
	                             .stride = ch_glibc_least_heap_alignment(glibc)};
	while (ch_glibc_scan_next(glibc, &scan)) {
		struct heap heap;
		struct ch_glibc_arena *arena = ch_map_get(&arenas, scan.word).pointer;
		if (arena && read_heap(glibc, scan.address, arena->address, &heap) &&
		    ch_map_add(seen, scan.address))
			add_heap(glibc, arena, scan.address, &heap);
	}
	ch_map_release(&arenas);
}

static bool is_stated(const struct ch_glibc_arena *arena)
{
	uint64_t base = arena->params.sbrk_base;
	return arena->contiguous && base && arena->top - base < arena->system_mem &&
	       base + arena->system_mem > base;
}

static void add_contiguous_heap(struct ch_glibc *glibc, struct ch_glibc_arena *arena)
{
	uint64_t base = arena->params.sbrk_base, end = base + arena->system_mem;
	// A damaged total must not swallow other memory.
	uint64_t mapped_end = ch_glibc_anonymous_end(glibc, arena->top, end);
	if (mapped_end > arena->top)
		end = mapped_end;
	add_region(glibc, arena, (struct ch_range){base, end}, base);
}

void ch_glibc_find_stated_regions(struct ch_glibc *glibc)
{
	struct ch_map seen = {0};
	bool whole = true;
	CH_FOR_EACH (arena, &glibc->arenas) {
		if (!arena->is_main)
			whole &= follow_heaps(glibc, arena, &seen);
		else if (is_stated(arena))
			add_contiguous_heap(glibc, arena);
	}
	if (!whole)
		search_for_heaps(glibc, &seen);
	ch_map_release(&seen);
}

// The end of the region that starts at the chunk, through any damage; or 0 if none starts there.
static uint64_t region_end(struct ch_glibc_reader *reader, uint64_t chunk, bool is_sure,
                           bool *anchored)
{
	struct ch_glibc_chain chain = ch_glibc_survey(reader, chunk, UINT64_MAX);
	*anchored = chain.anchored || is_sure;
	if (!chain.closed && !*anchored && chain.chunks < LONG_CHAIN)
		return 0;
	while (!chain.closed) {
		uint64_t next = ch_glibc_find_chain(reader, chain.end + reader->glibc->layout.min_chunk);
		if (!next)
			return *anchored ? CH_MIN(chain.end + reader->glibc->layout.page, reader->end) : 0;
		chain = ch_glibc_survey(reader, next, UINT64_MAX);
	}
	return chain.end;
}

struct search {
	struct ch_glibc *glibc;
	struct ch_glibc_arena *arena;
	ch_ranges sure, unsure; // by address; not normalized, since regions may touch
	uint64_t total, gaps;
};

// After the program's own sbrk, a region can start anywhere; elsewhere, only on a page.
static void search_range(struct search *search, struct ch_range range)
{
	const struct ch_glibc_layout *layout = &search->glibc->layout;
	uint64_t base = search->arena->params.sbrk_base, last_end = 0;
	uint64_t stride = ch_range_contains(range, base) ? layout->alignment : layout->page;
	uint64_t phase = (ch_glibc_chunk_from(layout, 0) + layout->word) % stride;
	struct ch_glibc_reader reader = ch_glibc_reader_over(search->glibc, search->arena, range);
	struct ch_glibc_scan scan = {.rest = range, .stride = stride, .phase = phase};
	while (ch_glibc_scan_next(search->glibc, &scan)) {
		uint64_t chunk = scan.address - layout->word, end = 0;
		bool is_base = base && chunk == ch_glibc_chunk_from(layout, base), anchored;
		uint64_t start = is_base ? base : chunk & -(uint64_t)layout->alignment;
		bool may_start = start % layout->page == 0 || last_end;
		if (is_base || (may_start && (scan.word & CH_GLIBC_FLAGS) == CH_GLIBC_PREV_INUSE))
			end = region_end(&reader, chunk, is_base, &anchored);
		if (end <= start || start < last_end)
			continue;
		CH_PUSH(anchored ? &search->sure : &search->unsure, (struct ch_range){start, end});
		search->total += end - start;
		search->gaps += last_end && stride != layout->page ? start - last_end : 0;
		last_end = end;
		ch_glibc_scan_skip_to(&scan, end);
	}
}

static void search_for_main_regions(struct ch_glibc *glibc, struct ch_glibc_arena *arena)
{
	struct search search = {.glibc = glibc, .arena = arena};
	ch_ranges unclaimed = ch_glibc_unclaimed(glibc);
	CH_FOR_EACH (range, &unclaimed)
		search_range(&search, *range);
	CH_ARRAY_RELEASE(&unclaimed);

	// system_mem also counts what the program took with sbrk while the heap was contiguous.
	bool too_much = search.total > arena->system_mem;
	if (too_much || search.total + search.gaps < arena->system_mem)
		ch_glibc_report(glibc, arena, glibc->process->partial ? CH_GLIBC_ABSENT : CH_GLIBC_DAMAGED,
		                arena->address, "a heap of the arena");
	CH_FOR_EACH (range, &search.sure)
		add_region(glibc, arena, *range, range->start);
	CH_FOR_EACH (range, &search.unsure) {
		if (!too_much)
			add_region(glibc, arena, *range, range->start);
	}
	CH_ARRAY_RELEASE(&search.sure);
	CH_ARRAY_RELEASE(&search.unsure);
}

// A dump that is cut short loses libc's data long before it loses the main heap. That heap is the
// first anonymous mapping to start with chunks.
static void search_without_arena(struct ch_glibc *glibc, struct ch_glibc_arena *arena)
{
	const struct ch_glibc_layout *layout = &glibc->layout;
	unsigned tries = 0;
	CH_FOR_EACH (segment, &glibc->memory->segments) {
		uint64_t chunk = ch_glibc_chunk_from(layout, segment->start);
		if (!ch_glibc_is_anonymous(segment) || ch_ranges_contain(&glibc->claimed, chunk) ||
		    ch_glibc_word(glibc, chunk) ||
		    (ch_glibc_word(glibc, chunk + layout->word) & CH_GLIBC_FLAGS) != CH_GLIBC_PREV_INUSE)
			continue;
		struct ch_range range = {segment->start,
		                         ch_glibc_anonymous_end(glibc, segment->start, UINT64_MAX)};
		struct ch_glibc_reader reader = ch_glibc_reader_over(glibc, arena, range);
		struct ch_glibc_chain chain = ch_glibc_survey(&reader, chunk, 4);
		if (chain.chunks == 4 || (chain.chunks && chain.closed)) {
			add_region(glibc, arena, range, range.start);
			return;
		}
		if (++tries == MOST_TRIES)
			return;
	}
}

void ch_glibc_search_for_regions(struct ch_glibc *glibc)
{
	CH_FOR_EACH (arena, &glibc->arenas) {
		if (!arena->address)
			search_without_arena(glibc, arena);
		else if (arena->is_main && arena->top && !is_stated(arena))
			search_for_main_regions(glibc, arena);
	}
}
