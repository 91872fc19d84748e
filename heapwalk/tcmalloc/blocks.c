// Turns spans into blocks. Runs of adjacent spans are independent tasks, cut the same way whatever
// the number of jobs.
#include "heapwalk/tcmalloc/state.h"

enum {
	TASK_OBJECTS = 1 << 18
};

struct task {
	size_t first, end; // spans
	uint64_t most_live;
	struct ch_stretch stretch;
	uint64_t overhead;
	CH_ARRAY(struct ch_tc_break) breaks;
};

struct listing {
	const struct ch_tc *tc;
	CH_ARRAY(struct task) tasks;
	struct ch_heap_run *runs; // one for each span
};

// Marks the span's own free list and counts it. False if it is broken.
static bool mark_free_list(const struct ch_tc *tc, const struct ch_tc_span *span, uint64_t *count,
                           struct ch_tc_break *at)
{
	const struct ch_tc_class *class = &tc->classes[span->class];
	if (span->idle) {
		for (*count = 0; *count < class->objects; ++*count)
			ch_tc_mark(tc, span->first_bit + *count);
		return true;
	}
	const uint8_t *bytes = ch_memory_bytes(tc->memory, span->start, span->end - span->start);
	*count = 0;
	for (uint64_t object = span->free_list, bit; object; ++*count) {
		bool is_object = ch_tc_object_bit(tc, span, object, &bit);
		if (!is_object || !ch_tc_mark(tc, bit)) {
			at->stray = object;
			at->is_repeat = is_object;
			return false;
		}
		at->last = object;
		object =
		    bytes ? ch_load(bytes + (object - span->start), tc->word) : ch_tc_word(tc, object, 0);
	}
	// Under the lock, the list and the count change one after the other, by up to a batch.
	uint64_t total = *count + span->handed_out, leeway = class->locked ? class->batch : 0;
	return total <= class->objects + leeway && class->objects <= total + leeway;
}

static void list_objects(const struct ch_tc *tc, const struct ch_tc_span *span, struct task *task,
                         struct ch_heap_run *run)
{
	const struct ch_tc_class *class = &tc->classes[span->class];
	const uint64_t *unused = &tc->unused[span->first_bit / 64];
	uint64_t cached = 0, free_count;
	for (uint32_t i = 0; !span->idle && i < class->objects; i += 64)
		cached += unused[i / 64] ? __builtin_popcountll(unused[i / 64]) : 0;
	struct ch_tc_break at = {.class = span->class, .last = span->record};
	if (!mark_free_list(tc, span, &free_count, &at)) {
		// A broken list of a cache may have wandered into this one.
		if (!(class->lost && at.is_repeat))
			CH_PUSH(&task->breaks, at);
		if (!tc->walk->keeps_doubtful)
			return;
	}
	task->overhead += (span->end - span->start) % class->size;
	uint64_t address = span->start, size = class->size, live_before = task->stretch.live.count;
	for (uint32_t i = 0, count = class->objects; i < count; i++, address += size) {
		if (unused[i / 64] >> i % 64 & 1)
			ch_blocks_add(&task->stretch.free, address, size);
		else if (!class->lost || tc->walk->keeps_doubtful ||
		         (ch_tc_is_salvaged(tc) && ch_tc_cannot_be_free(tc, span, address)))
			ch_blocks_add(&task->stretch.live, address, size);
	}
	uint64_t live = task->stretch.live.count - live_before;
	// With blocks left out, a full span would look pinned.
	if (class->lost)
		run->extent.end = run->extent.start;
	run->kind = CH_RUN_SLAB;
	run->size = size;
	run->live = (struct ch_tally){live, live * size};
	run->cached = (struct ch_tally){cached, cached * size};
	run->free = (struct ch_tally){free_count, free_count * size};
}

static void run_task(void *context, size_t index)
{
	struct listing *listing = context;
	struct task task = listing->tasks.items[index]; // a copy, off the cache lines of other tasks
	ch_blocks_reserve(&task.stretch.live, task.most_live);
	for (size_t i = task.first; i < task.end; i++) {
		const struct ch_tc_span *span = &listing->tc->spans.items[i];
		uint64_t bytes = span->end - span->start;
		struct ch_heap_run *run = &listing->runs[i];
		if (span->kind == CH_TC_SMALL) {
			list_objects(listing->tc, span, &task, run);
		} else if (span->kind == CH_TC_LARGE) {
			ch_blocks_add(&task.stretch.live, span->start, span->block_size);
			task.overhead += bytes - span->block_size;
			run->kind = CH_RUN_LARGE;
			run->live = (struct ch_tally){1, span->block_size};
		} else if (span->kind == CH_TC_FREE) {
			ch_blocks_add(&task.stretch.free, span->start, bytes);
			run->free = (struct ch_tally){1, bytes};
			run->returned = span->returned ? bytes : 0;
		}
	}
	listing->tasks.items[index] = task;
}

// A task stops at a gap, since another allocator's blocks may lie there.
static struct task plan_task(const struct ch_tc *tc, size_t first)
{
	struct task task = {.first = first, .end = first};
	const struct ch_tc_span *spans = tc->spans.items;
	uint64_t objects = 0;
	do {
		const struct ch_tc_span *span = &spans[task.end++];
		uint64_t count = span->kind == CH_TC_SMALL ? tc->classes[span->class].objects : 1;
		objects += count;
		task.most_live += span->kind == CH_TC_SMALL ? CH_MIN(span->handed_out, count) : 1;
	} while (task.end < tc->spans.count && objects < TASK_OBJECTS &&
	         spans[task.end].start == spans[task.end - 1].end);
	return task;
}

void ch_tc_list_blocks(struct ch_tc *tc)
{
	struct listing listing = {.tc = tc};
	for (size_t first = 0; first < tc->spans.count;) {
		struct task task = plan_task(tc, first);
		CH_PUSH(&listing.tasks, task);
		first = task.end;
	}
	struct ch_allocator *allocator = &tc->walk->allocator;
	size_t earlier = allocator->runs.count;
	CH_FOR_EACH (span, &tc->spans)
		CH_PUSH(&allocator->runs, (struct ch_heap_run){.extent = {span->start, span->end},
		                                               .kind = CH_RUN_SPARE,
		                                               .arena = CH_NO_ARENA,
		                                               .record = span->record});
	listing.runs = tc->spans.count ? &allocator->runs.items[earlier] : NULL;
	ch_walk_in_parallel(tc->walk, listing.tasks.count, run_task, &listing);

	for (size_t i = 0; i < tc->spans.count; i++) {
		ch_tally_add(&allocator->cached, listing.runs[i].cached);
		ch_tally_add(&allocator->free, listing.runs[i].free);
	}
	CH_FOR_EACH (task, &listing.tasks) {
		CH_PUSH(&tc->walk->stretches, task->stretch);
		ch_ranges_add(&allocator->managed, tc->spans.items[task->first].start,
		              tc->spans.items[task->end - 1].end);
		allocator->overhead += task->overhead;
		CH_FOR_EACH (at, &task->breaks)
			ch_tc_report_break(tc, *at, "a span",
			                   "that span's blocks cannot be told from free ones");
		CH_ARRAY_RELEASE(&task->breaks);
	}
	CH_ARRAY_RELEASE(&listing.tasks);
}
