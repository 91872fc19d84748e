// Turns extents into blocks and runs. Stretches of adjacent extents are independent tasks, cut the
// same way whatever the number of jobs.
#include "heapwalk/jemalloc/state.h"

enum {
	TASK_BLOCKS = 1 << 18
};

struct task {
	size_t first, end; // extents
	size_t in_use;
	struct ch_stretch stretch;
};

struct listing {
	const struct ch_je *je;
	struct ch_heap_run *runs; // one for each extent
	CH_ARRAY(struct task) tasks;
};

static void add_each(struct ch_blocks *blocks, uint64_t first, uint64_t size, uint64_t bits)
{
	for (; bits; bits &= bits - 1)
		ch_blocks_add(blocks, first + __builtin_ctzll(bits) * size, size);
}

static void count_each(struct ch_tally *tally, uint64_t size, uint64_t bits)
{
	uint64_t count = __builtin_popcountll(bits);
	ch_tally_add(tally, (struct ch_tally){count, count * size});
}

static void list_blocks(const struct ch_je *je, const struct ch_je_extent *extent,
                        struct ch_stretch *stretch, struct ch_heap_run *run)
{
	uint64_t size = ch_je_block_size(je, extent);
	bool is_lost = je->is_class_lost[extent->class] && !je->walk->keeps_doubtful;
	for (size_t word = 0; word * 64 < extent->blocks; word++) {
		uint64_t left = extent->blocks - word * 64;
		uint64_t all = left < 64 ? ((uint64_t)1 << left) - 1 : UINT64_MAX;
		uint64_t free = extent->bitmap ? ch_load(extent->bitmap + 8 * word, 8) & all : 0;
		struct ch_je_marks marks = je->marks[extent->first_word + word];
		uint64_t live = is_lost ? 0 : all & ~(free | marks.cached | marks.internal);
		uint64_t first = extent->start + extent->offset + word * 64 * size;
		add_each(&stretch->live, first, size, live);
		add_each(&stretch->free, first, size, free | marks.cached);
		count_each(&run->live, size, live);
		count_each(&run->cached, size, marks.cached);
		count_each(&run->free, size, free);
	}
}

static void run_task(void *context, size_t index)
{
	struct listing *listing = context;
	const struct ch_je *je = listing->je;
	struct task task = listing->tasks.items[index]; // a copy, off the cache lines of other tasks
	ch_blocks_reserve(&task.stretch.live, task.in_use);
	for (size_t i = task.first; i < task.end; i++) {
		const struct ch_je_extent *extent = &je->extents.items[i];
		struct ch_heap_run *run = &listing->runs[i];
		*run = (struct ch_heap_run){.extent = {extent->start, extent->end},
		                            .kind = CH_RUN_LARGE,
		                            .arena = extent->arena,
		                            .record = extent->record};
		if (extent->kind == CH_JE_SLAB) {
			run->kind = CH_RUN_SLAB;
			run->size = je->class_size[extent->class];
		}
		if (extent->blocks) {
			list_blocks(je, extent, &task.stretch, run);
			continue;
		}
		run->kind = CH_RUN_SPARE;
		run->free = (struct ch_tally){1, extent->end - extent->start};
		run->returned = extent->kind == CH_JE_RETURNED ? run->free.bytes : 0;
		ch_blocks_add(&task.stretch.free, extent->start, run->free.bytes);
	}
	listing->tasks.items[index] = task;
}

// A task stops at a gap, since another allocator's blocks may lie there.
static void plan_tasks(struct listing *listing)
{
	const struct ch_je_extent *extents = listing->je->extents.items;
	struct task task = {0};
	for (size_t i = 0, count = listing->je->extents.count; i < count; i++) {
		task.in_use += extents[i].blocks - CH_MIN(extents[i].free_blocks, extents[i].blocks);
		task.end = i + 1;
		if (task.end == count || task.in_use >= TASK_BLOCKS ||
		    extents[task.end].start != extents[i].end) {
			CH_PUSH(&listing->tasks, task);
			task = (struct task){.first = i + 1};
		}
	}
}

void ch_je_list_blocks(struct ch_je *je)
{
	struct ch_allocator *allocator = &je->walk->allocator;
	ch_heap_runs *runs = &allocator->runs;
	size_t earlier = runs->count;
	runs->count += je->extents.count;
	runs->capacity = runs->count + 1;
	runs->items = ch_realloc(runs->items, runs->capacity, sizeof(*runs->items));
	struct listing listing = {.je = je, .runs = runs->items + earlier};
	plan_tasks(&listing);
	ch_walk_in_parallel(je->walk, listing.tasks.count, run_task, &listing);

	CH_FOR_EACH (task, &listing.tasks) {
		CH_PUSH(&je->walk->stretches, task->stretch);
		ch_ranges_add(&allocator->managed, je->extents.items[task->first].start,
		              je->extents.items[task->end - 1].end);
	}
	for (size_t i = 0; i < je->extents.count; i++) {
		const struct ch_heap_run *run = &listing.runs[i];
		ch_tally_add(&allocator->cached, run->cached);
		ch_tally_add(&allocator->free, run->free);
		allocator->overhead += run->extent.end - run->extent.start - run->live.bytes -
		                       run->cached.bytes - run->free.bytes;
	}
	CH_ARRAY_RELEASE(&listing.tasks);
}
