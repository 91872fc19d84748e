// Finds the tcaches. A thread's own lies in its thread-local storage, but many dumps lack the
// thread pointer, a build without statistics keeps no list of caches, and a child of fork() forgets
// those of its parent's threads. So all writable memory outside the heap is searched for their
// shape. Caches made with `tcache.create` lie in the heap, and a table among the bases lists them.
// A cache whose thread has ended has no arena.
//
// Before 5.3, each thread also has a block of timers from the heap, which the same search finds.
#include "base/parallel.h"
#include "heapwalk/jemalloc/state.h"

enum {
	TASK_BYTES = 16 << 20,
	TABLE_BYTES = 32 << 10, // the table of explicit caches, or as much of an arena as matters
	MAX_TABLES = 1 << 13,
	MAX_CACHES = 1 << 18,

	// From 5.3, a tcache_t and a tcache_slow_t point at each other.
	MAX_DISTANCE = 8 << 10,
	SLOW_DESCRIPTOR = 16,
	SLOW_ARENA = 40,
	SLOW_MOST_BYTES = 512,
	BIN_LIMIT = 22,

	// Before, there is one structure.
	OLD_BINS = 16,
	OLD_BIN_TOP = 16,
	OLD_MOST_STACK = 1 << 16,
	OLD_LINK_BYTES = 40,       // between the small bins and the descriptor
	OLD_MOST_LINK_BYTES = 128, // and the arena
	OLD_LOOKUPS = 24,          // pairs of an address and its leaf of the tree
	OLD_TIMER_PERIOD = 1000,
};

struct task {
	struct ch_range range;
	CH_ARRAY(struct ch_je_cache) found;
	ch_ranges timers; // each from a thread's recent lookups to the pointer at its timers
};

struct search {
	struct ch_je *je;
	CH_ARRAY(struct task) tasks;
	struct ch_map links, heads;
};

static bool is_arena(const struct ch_je *je, uint64_t address)
{
	return address % CH_JE_CACHE_LINE == 0 && ch_je_base_at(je, address);
}

// With `metadata_thp`, 5.3.1 takes the stacks from a base.
static bool may_hold_stacks(const struct ch_je *je, uint64_t address)
{
	const struct ch_je_base *base = ch_je_base_at(je, address);
	return base ? base->is_ours : ch_je_extent_at(je, address) != NULL;
}

static bool is_near(uint64_t a, uint64_t b)
{
	return a - b + MAX_DISTANCE < (uint64_t)2 * MAX_DISTANCE;
}

static bool read_cache(const struct ch_je *je, uint64_t at, struct ch_je_cache *cache)
{
	uint64_t slow = ch_je_word(je, at), back = slow + SLOW_ARENA;
	if (!is_near(slow, at) || !is_arena(je, ch_je_word(je, back)))
		return false;
	while (ch_je_word(je, back) != at)
		if ((back += 8) - slow > SLOW_MOST_BYTES)
			return false;
	uint64_t large_bins = at + 8 + (uint64_t)je->small_classes * CH_JE_BIN_BYTES;
	*cache = (struct ch_je_cache){
	    .link = slow,
	    .next = ch_je_word(je, slow),
	    .arena = ch_je_word(je, slow + SLOW_ARENA),
	    .bounds = {CH_MIN(slow, at), CH_MAX(back + 8, large_bins)},
	    .small_bins = at + 8,
	    .large_bins = large_bins,
	    .stacks = ch_je_word(je, back - 8),
	    .knows_limits = (uint16_t)ch_je_word(je, at + 8 + BIN_LIMIT) != 0,
	};
	return may_hold_stacks(je, cache->stacks);
}

static bool is_next_stack(uint64_t top, uint64_t next_top)
{
	return next_top - top - 1 < OLD_MOST_STACK && (top | next_top) % 8 == 0;
}

// Its bins divide one block into stacks.
static bool read_old_cache(const struct ch_je *je, uint64_t at, struct ch_je_cache *cache)
{
	uint64_t bin = at + OLD_BINS, first_top = ch_je_word(je, bin + OLD_BIN_TOP), top = first_top;
	if (!may_hold_stacks(je, first_top))
		return false;
	for (unsigned class = 1; class < je->small_classes; class ++) {
		uint64_t next_top = ch_je_word(je, (bin += CH_JE_BIN_BYTES) + OLD_BIN_TOP);
		if (!is_next_stack(top, next_top))
			return false;
		top = next_top;
	}
	uint64_t links = bin + CH_JE_BIN_BYTES, arena = links;
	while (!is_arena(je, ch_je_word(je, arena)))
		if ((arena += 8) - links > OLD_MOST_LINK_BYTES)
			return false;
	// A bin's number and a byte for each small bin lie between the arena and the large bins.
	uint64_t large_bins = (arena + 8 + 4 + je->small_classes + 7) & -(uint64_t)8;
	*cache = (struct ch_je_cache){.link = at,
	                              .next = ch_je_word(je, links),
	                              .arena = ch_je_word(je, arena),
	                              .bounds = {at, large_bins},
	                              .small_bins = at + OLD_BINS,
	                              .large_bins = large_bins,
	                              .stacks = first_top};
	return ch_je_word(je, arena - 16) == cache->small_bins || !cache->next;
}

// The pointer follows the thread's recent lookups, where an unused pair is 1 and 0, and two arenas.
static void try_timers(const struct ch_je *je, uint64_t at, uint64_t timers, struct task *task)
{
	uint64_t pair = at - 16;
	for (unsigned i = 0; i < OLD_LOOKUPS; i++) {
		uint64_t key = ch_je_word(je, pair -= 16), leaf = ch_je_word(je, pair + 8);
		if (leaf ? key % je->page || !ch_je_base_at(je, leaf) : key != 1)
			return;
	}
	if (ch_je_word(je, timers) >> 32 == OLD_TIMER_PERIOD)
		ch_ranges_add(&task->timers, pair, at + 8);
}

static void run_task(void *context, size_t index)
{
	struct search *search = context;
	const struct ch_je *je = search->je;
	struct task *task = &search->tasks.items[index];
	uint64_t low = je->extents.items[0].start, high = je->extents.items[je->extents.count - 1].end;
	struct ch_scan scan = {.memory = je->memory, .rest = task->range};
	for (struct ch_je_cache cache; task->found.count < MAX_CACHES && ch_scan_next(&scan);) {
		if (je->format.is_5_3) {
			if (is_near(scan.value, scan.address) && read_cache(je, scan.address, &cache))
				CH_PUSH(&task->found, cache);
		} else if (scan.value >= low && scan.value < high) {
			try_timers(je, scan.address, scan.value, task);
			if (is_next_stack(scan.value, ch_je_word(je, scan.address + CH_JE_BIN_BYTES)) &&
			    read_old_cache(je, scan.address - OLD_BINS - OLD_BIN_TOP, &cache))
				CH_PUSH(&task->found, cache);
		}
	}
}

static ch_ranges usual_places(const struct ch_je *je)
{
	ch_ranges skipped = {0}, wanted = {0};
	CH_FOR_EACH (extent, &je->extents) {
		if (skipped.count && skipped.items[skipped.count - 1].end == extent->start)
			skipped.items[skipped.count - 1].end = extent->end;
		else
			ch_ranges_add(&skipped, extent->start, extent->end);
	}
	CH_FOR_EACH (base, je->bases)
		CH_PUSH(&skipped, base->range);
	ch_ranges_normalize(&skipped);
	CH_FOR_EACH (segment, &je->memory->segments) {
		struct ch_range rest = {segment->start, segment->start + segment->present}, gap;
		while (segment->access & CH_WRITE && ch_ranges_next_gap(&skipped, &rest, &gap))
			CH_PUSH(&wanted, gap);
	}
	// A thread may have been given a stack from the heap.
	CH_FOR_EACH (thread, &je->walk->process->threads) {
		uint64_t places[] = {thread->registers[je->walk->process->cpu->stack_pointer],
		                     thread->thread_pointer};
		for (size_t i = 0; i < CH_LENGTH(places); i++) {
			const struct ch_je_extent *extent = ch_je_extent_at(je, places[i]);
			if (extent)
				ch_ranges_add(&wanted, extent->start, extent->end);
		}
	}
	ch_ranges_normalize(&wanted);
	CH_ARRAY_RELEASE(&skipped);
	return wanted;
}

static void add_cache(struct search *search, struct ch_je_cache cache)
{
	if (search->je->caches.count < MAX_CACHES && ch_map_add(&search->links, cache.link))
		CH_PUSH(&search->je->caches, cache);
}

static void search_ranges(struct search *search, const ch_ranges *ranges)
{
	struct ch_je *je = search->je;
	search->tasks.count = 0;
	CH_FOR_EACH (range, ranges) {
		struct ch_range rest = *range;
		for (struct ch_run run; ch_memory_next_run(je->memory, &rest, &run);) {
			for (uint64_t done = 0; done < run.size; done += TASK_BYTES) {
				uint64_t end = run.address + CH_MIN(run.size, done + TASK_BYTES);
				CH_PUSH(&search->tasks, (struct task){.range = {run.address + done, end}});
			}
		}
	}
	ch_parallel_for(je->walk->jobs, search->tasks.count, run_task, search);
	CH_FOR_EACH (task, &search->tasks) {
		CH_FOR_EACH (cache, &task->found)
			add_cache(search, *cache);
		CH_FOR_EACH (range, &task->timers) {
			ch_je_mark_internal(je, ch_je_word(je, range->end - 8));
			CH_PUSH(&je->walk->allocator.managed, *range);
		}
		CH_ARRAY_RELEASE(&task->found);
		CH_ARRAY_RELEASE(&task->timers);
	}
}

static void try_cache(struct search *search, uint64_t at)
{
	struct ch_je_cache cache;
	if ((search->je->format.is_5_3 ? read_cache : read_old_cache)(search->je, at, &cache))
		add_cache(search, cache);
}

// Of the tables that variables point at, one lists the explicit caches. The arenas are among them
// too, each with a pointer to its first cache and, next to that, one to the cache's descriptor.
static void search_tables(struct search *search)
{
	const struct ch_je *je = search->je;
	ch_ranges tables = {0};
	struct ch_scan scan = {.memory = je->memory, .ranges = &je->data};
	while (tables.count < MAX_TABLES && ch_scan_next(&scan)) {
		const struct ch_je_base *base = ch_je_base_at(je, scan.value);
		if (base && base->is_ours)
			ch_ranges_add(&tables, scan.value, CH_MIN(scan.value + TABLE_BYTES, base->used_end));
	}
	ch_ranges_normalize(&tables);
	uint64_t descriptor = je->format.is_5_3
	                          ? SLOW_DESCRIPTOR
	                          : OLD_BINS + je->small_classes * CH_JE_BIN_BYTES + OLD_LINK_BYTES;
	uint64_t previous = 0;
	for (scan = (struct ch_scan){.memory = je->memory, .ranges = &tables}; ch_scan_next(&scan);
	     previous = scan.value) {
		if (ch_je_extent_at(je, scan.value))
			try_cache(search, scan.value);
		else if (scan.value == previous + descriptor && previous % 8 == 0 &&
		         ch_memory_segment(je->memory, previous) && !ch_je_base_at(je, previous) &&
		         !ch_ranges_contain(&je->doubtful, previous))
			ch_map_add(&search->heads, previous);
	}
	CH_ARRAY_RELEASE(&tables);
}

static void expect_cache(struct search *search, uint64_t link)
{
	struct ch_je *je = search->je;
	if (!link || !ch_map_add(&search->links, link) || ch_calls_excuse(&je->calls, link, 8))
		return;
	ch_walk_report_structure(je->walk, link,
	                         "the thread cache at %#" PRIx64
	                         " cannot be read; the free blocks that it holds count as live",
	                         link);
}

void ch_je_find_caches(struct ch_je *je)
{
	if (!je->extents.count)
		return;
	struct search search = {.je = je};
	ch_ranges usual = usual_places(je), hidden = {0};
	search_ranges(&search, &usual);
	search_tables(&search);
	ch_je_find_hidden_thread_locals(je, &hidden);
	search_ranges(&search, &hidden);
	ch_je_note_threads(je);
	CH_ARRAY_RELEASE(&usual);
	CH_ARRAY_RELEASE(&hidden);

	for (size_t i = 0; i < search.heads.capacity; i++)
		if (search.heads.entries[i].value.number)
			expect_cache(&search, search.heads.entries[i].key);
	CH_FOR_EACH (cache, &je->caches) {
		expect_cache(&search, cache->next);
		CH_PUSH(&je->walk->allocator.managed, cache->bounds);
	}
	if (je->walk->process->partial)
		ch_walk_warn(je->walk, CH_WARNING_MISSING_MEMORY,
		             "the dump may lack some thread caches, whose free blocks then count as live");
	CH_ARRAY_RELEASE(&search.tasks);
	ch_map_release(&search.links);
	ch_map_release(&search.heads);
}
