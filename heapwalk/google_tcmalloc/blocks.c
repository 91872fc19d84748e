// Turns spans into blocks, and the pages between them into free ones. Runs of spans are independent
// tasks, cut the same way whatever the number of jobs.
#include "heapwalk/google_tcmalloc/cached.h"
#include "heapwalk/google_tcmalloc/free_list.h"

#include <inttypes.h>

enum {
	TASK_OBJECTS = 1 << 18
};

struct fault {
	const struct ch_gtc_span *span;
	enum ch_gtc_list_state state;
	uint64_t culprit;
};

struct task {
	struct ch_range extent;
	size_t first, end; // spans
	uint64_t most_live;
	struct ch_stretch stretch;
	ch_heap_runs runs;
	uint64_t overhead;
	CH_ARRAY(struct fault) faults;
	CH_ARRAY(const struct ch_gtc_span *) changing;
};

struct listing {
	const struct ch_gtc *gtc;
	CH_ARRAY(struct task) tasks;
};

// A span is given its class before its free list is built, and outside the lock.
static bool is_changing(const struct ch_gtc *gtc, const struct ch_gtc_span *span,
                        const struct ch_gtc_free_list *list)
{
	return list->state != CH_GTC_LIST_MISSING && gtc->is_busy &&
	       (gtc->classes[span->class].is_locked || !list->allocated ||
	        ch_calls_may_hold(&gtc->calls, span->record, CH_GTC_LEAST_SPAN_BYTES));
}

// False if its objects cannot be told apart.
static bool read_list(const struct ch_gtc *gtc, const struct ch_gtc_span *span, struct task *task,
                      struct ch_gtc_free_list *list)
{
	ch_gtc_read_free_list(gtc, &gtc->layout, span, list);
	if (list->state == CH_GTC_LIST_SOUND)
		return true;
	if (!is_changing(gtc, span, list)) {
		CH_PUSH(&task->faults, (struct fault){span, list->state, list->culprit});
		return gtc->walk->keeps_doubtful;
	}
	CH_PUSH(&task->changing, span);
	// Half a change to a chain may make the program's own data look like indexes.
	if (!list->is_bitmap || !list->allocated || list->state != CH_GTC_LIST_MISCOUNTED)
		memset(list->bits, list->allocated ? 0 : UINT8_MAX,
		       (gtc->classes[span->class].objects + 63) / 64 * sizeof(*list->bits));
	return true;
}

static void list_objects(const struct ch_gtc *gtc, const struct ch_gtc_span *span,
                         struct task *task)
{
	struct ch_gtc_free_list list;
	if (!read_list(gtc, span, task, &list))
		return;
	const struct ch_gtc_class *class = &gtc->classes[span->class];
	const uint64_t *cached = &gtc->cached[span->first_bit / 64];
	bool lists_live = !class->is_lost || gtc->walk->keeps_doubtful;
	uint64_t size = class->size, address = span->start, in_caches = 0, in_span = 0;
	uint64_t live_before = task->stretch.live.count;
	for (uint32_t i = 0, count = class->objects; i < count; i++, address += size) {
		bool is_cached = cached[i / 64] >> i % 64 & 1, is_free = list.bits[i / 64] >> i % 64 & 1;
		if (is_cached || is_free) {
			ch_blocks_add(&task->stretch.free, address, size);
			in_span += is_free;
			in_caches += !is_free;
			// A broken list of a cache may have wandered into this one.
			if (is_cached && is_free && !class->is_lost && list.state == CH_GTC_LIST_SOUND)
				CH_PUSH(&task->faults, (struct fault){span, CH_GTC_LIST_REPEATS, address});
		} else if (span->has_proxy && ch_map_get(&gtc->proxies, address).number) {
			task->overhead += size;
		} else if (lists_live) {
			ch_blocks_add(&task->stretch.live, address, size);
		}
	}
	task->overhead += span->end - address;
	uint64_t live = task->stretch.live.count - live_before;
	// With blocks left out, a full span would look pinned.
	CH_PUSH(&task->runs,
	        (struct ch_heap_run){.extent = {span->start, class->is_lost ? span->start : span->end},
	                             .kind = CH_RUN_SLAB,
	                             .arena = CH_NO_ARENA,
	                             .size = size,
	                             .record = span->record,
	                             .live = {live, live * size},
	                             .cached = {in_caches, in_caches * size},
	                             .free = {in_span, in_span * size}});
}

static void list_large_block(const struct ch_gtc_span *span, struct task *task)
{
	uint64_t size = span->block.end - span->block.start;
	ch_blocks_add(&task->stretch.live, span->block.start, size);
	task->overhead += span->end - span->start - size;
	CH_PUSH(&task->runs, (struct ch_heap_run){.extent = {span->start, span->end},
	                                          .kind = CH_RUN_LARGE,
	                                          .arena = CH_NO_ARENA,
	                                          .record = span->record,
	                                          .live = {1, size}});
}

static void list_free_pages(const struct ch_gtc *gtc, uint64_t start, uint64_t end,
                            struct task *task)
{
	if (start >= end || gtc->lacks_spans)
		return;
	ch_blocks_add(&task->stretch.free, start, end - start);
	CH_PUSH(&task->runs, (struct ch_heap_run){.extent = {start, end},
	                                          .kind = CH_RUN_SPARE,
	                                          .arena = CH_NO_ARENA,
	                                          .free = {1, end - start}});
}

static void run_task(void *context, size_t index)
{
	struct listing *listing = context;
	const struct ch_gtc *gtc = listing->gtc;
	struct task task = listing->tasks.items[index]; // a copy, off the cache lines of other tasks
	ch_blocks_reserve(&task.stretch.live, task.most_live);
	uint64_t covered = task.extent.start;
	for (size_t i = task.first; i < task.end; i++) {
		const struct ch_gtc_span *span = &gtc->spans.items[i];
		list_free_pages(gtc, covered, span->start, &task);
		covered = span->end;
		if (span->kind == CH_GTC_SMALL)
			list_objects(gtc, span, &task);
		else if (span->kind == CH_GTC_LARGE)
			list_large_block(span, &task);
	}
	list_free_pages(gtc, covered, task.extent.end, &task);
	listing->tasks.items[index] = task;
}

// Plans the range, whose spans start at `*next`.
static void plan_range(struct listing *listing, struct ch_range rest, size_t *next)
{
	const struct ch_gtc *gtc = listing->gtc;
	const struct ch_gtc_span *spans = gtc->spans.items;
	do {
		struct task task = {.extent = rest, .first = *next};
		for (; *next < gtc->spans.count && spans[*next].start < rest.end; ++*next) {
			const struct ch_gtc_span *span = &spans[*next];
			if (task.most_live >= TASK_OBJECTS) {
				task.extent.end = span->start;
				break;
			}
			task.most_live += span->kind == CH_GTC_SMALL ? gtc->classes[span->class].objects : 1;
		}
		task.end = *next;
		rest.start = task.extent.end;
		CH_PUSH(&listing->tasks, task);
	} while (rest.start < rest.end);
}

static void plan(struct listing *listing)
{
	const struct ch_gtc *gtc = listing->gtc;
	const struct ch_gtc_span *spans = gtc->spans.items;
	for (size_t next = 0, range = 0; next < gtc->spans.count || range < gtc->heap.count;) {
		if (range < gtc->heap.count &&
		    (next == gtc->spans.count || gtc->heap.items[range].start <= spans[next].start))
			plan_range(listing, gtc->heap.items[range++], &next);
		else if (spans[next].kind == CH_GTC_DOUBTFUL)
			next++;
		else // a guarded page
			plan_range(listing, (struct ch_range){spans[next].start, spans[next].end}, &next);
	}
}

static void report(struct ch_gtc *gtc, struct fault fault)
{
	static const char loss[] = "that span's blocks are left out";
	const struct ch_gtc_span *span = fault.span;
	uint64_t size = gtc->classes[span->class].size;
	if (fault.state == CH_GTC_LIST_MISSING)
		ch_walk_warn(gtc->walk, CH_WARNING_MISSING_MEMORY,
		             "the free lists of some spans are not in the dump, so their blocks are left "
		             "out");
	else if (fault.state == CH_GTC_LIST_REPEATS)
		ch_gtc_report_double_free(gtc, span->class, fault.culprit, "its span");
	else if (fault.culprit)
		ch_walk_report(gtc->walk,
		               (struct ch_finding){.kind = CH_DAMAGE_LINK,
		                                   .address = fault.culprit,
		                                   .block = {fault.culprit, fault.culprit + size},
		                                   .is_free = true},
		               "a free block that lists others of its span is overwritten; %s", loss);
	else
		ch_walk_report(
		    gtc->walk, (struct ch_finding){.kind = CH_DAMAGE_STRUCTURE, .address = span->record},
		    "the free and the allocated blocks of the span at %#" PRIx64 " do not add up; %s",
		    span->start, loss);
}

static void collect(struct ch_gtc *gtc, struct task *task)
{
	struct ch_allocator *allocator = &gtc->walk->allocator;
	CH_PUSH(&gtc->walk->stretches, task->stretch);
	ch_ranges_add(&allocator->managed, task->extent.start, task->extent.end);
	allocator->overhead += task->overhead;
	CH_FOR_EACH (run, &task->runs) {
		ch_tally_add(&allocator->cached, run->cached);
		ch_tally_add(&allocator->free, run->free);
		CH_PUSH(&allocator->runs, *run);
	}
	CH_FOR_EACH (fault, &task->faults)
		report(gtc, *fault);
	CH_FOR_EACH (span, &task->changing) {
		const struct ch_gtc_class *class = &gtc->classes[(*span)->class];
		gtc->calls.is_seen = true;
		for (uint64_t i = 0; i < class->objects; i++)
			CH_PUSH(&allocator->in_transit, (*span)->start + i * class->size);
	}
	CH_ARRAY_RELEASE(&task->runs);
	CH_ARRAY_RELEASE(&task->faults);
	CH_ARRAY_RELEASE(&task->changing);
}

void ch_gtc_list_blocks(struct ch_gtc *gtc)
{
	struct listing listing = {.gtc = gtc};
	plan(&listing);
	ch_walk_in_parallel(gtc->walk, listing.tasks.count, run_task, &listing);
	CH_FOR_EACH (task, &listing.tasks)
		collect(gtc, task);
	CH_ARRAY_RELEASE(&listing.tasks);
}
