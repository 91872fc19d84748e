// Lists the slots of each group. A slot that holds a group is replaced by that group's slots, and
// splits its own group into two runs.
#include "heapwalk/musl/slot.h"

#include <inttypes.h>

enum {
	GROUPS_PER_TASK = 2048
};

// A taken slot that does not hold what it should.
struct fault {
	const struct ch_musl_group *group;
	unsigned index;
	struct ch_musl_frame frame;
};

struct task {
	const struct ch_musl *musl;
	const struct ch_musl_group *next, *end;
	struct ch_stretch stretch;
	ch_heap_runs runs;
	ch_ranges managed;
	CH_ARRAY(struct fault) faults;
	uint64_t overhead;
};

static struct ch_heap_run new_run(const struct ch_musl_group *group, uint64_t start)
{
	bool is_large = group->place == CH_MUSL_MAPPED && group->count == 1;
	return (struct ch_heap_run){.extent = {start, start},
	                            .kind = is_large ? CH_RUN_LARGE : CH_RUN_SLAB,
	                            .arena = CH_NO_ARENA,
	                            .size = is_large ? 0 : group->stride,
	                            .record = group->record};
}

static void end_run(struct task *task, struct ch_heap_run *run, uint64_t end)
{
	run->extent.end = end;
	if (run->live.count || run->free.count)
		CH_PUSH(&task->runs, *run);
	task->overhead -= run->live.bytes + run->free.bytes;
}

static void add_free(struct task *task, const struct ch_musl_group *group, unsigned index,
                     struct ch_heap_run *run)
{
	uint64_t size = group->stride - CH_MUSL_HEADER;
	ch_blocks_add(&task->stretch.free, ch_musl_slot(group, index), size);
	ch_tally_add(&run->free, (struct ch_tally){1, size});
	if (group->place == CH_MUSL_MAPPED && index >= group->active_count)
		run->returned += size;
}

static void add_taken(struct task *task, const struct ch_musl_group *group, unsigned index,
                      const uint8_t *bytes, struct ch_heap_run *run)
{
	struct ch_musl_frame frame = ch_musl_read_slot(task->musl->memory, group, index, bytes);
	// Zeros are a sound header for the first slot, so malloc may have yet to write the true one.
	bool is_doubtful = !index && frame.size == group->stride - CH_MUSL_HEADER &&
	                   (ch_calls_may_hold(&task->musl->calls, group->record, CH_MUSL_RECORD) ||
	                    ch_musl_may_be_taking_from(task->musl, group));
	if (frame.content != CH_MUSL_BLOCK || is_doubtful)
		CH_PUSH(&task->faults, (struct fault){group, index, frame});
	if (frame.content == CH_MUSL_FREED) {
		add_free(task, group, index, run);
	} else if (frame.content != CH_MUSL_MISSING && frame.content != CH_MUSL_GROUP) {
		// No pointer could lead to a block of no bytes, so it takes in the zero that follows it.
		uint64_t size = CH_MAX(frame.size, 1);
		ch_blocks_add(&task->stretch.live, ch_musl_slot(group, index) + frame.offset, size);
		ch_tally_add(&run->live, (struct ch_tally){1, size});
	}
}

// Takes the next group, and those inside it.
// NOLINTNEXTLINE(misc-no-recursion): groups.c has bounded the depth
static void list_group(struct task *task, const uint8_t *bytes)
{
	const struct ch_musl_group *group = task->next++;
	if (!bytes)
		bytes = ch_memory_bytes(task->musl->memory, group->extent.start,
		                        group->extent.end - group->extent.start);
	struct ch_heap_run run = new_run(group, group->extent.start);
	for (unsigned i = 0; i < group->count; i++) {
		uint64_t end = ch_musl_slot(group, i + 1);
		if (task->next < task->end && task->next->extent.start < end) {
			end_run(task, &run, ch_musl_slot(group, i));
			while (task->next < task->end && task->next->extent.start < end)
				list_group(task,
				           bytes ? bytes + (task->next->extent.start - group->extent.start) : NULL);
			run = new_run(group, end);
		} else if (group->free_mask >> i & 1) {
			add_free(task, group, i, &run);
		} else {
			add_taken(task, group, i, bytes, &run);
		}
	}
	end_run(task, &run, group->extent.end);
}

static void list_task(void *context, size_t index)
{
	struct task *task = (struct task *)context + index;
	size_t taken = 0;
	for (const struct ch_musl_group *group = task->next; group < task->end; group++)
		taken += group->count - __builtin_popcount(group->free_mask);
	ch_blocks_reserve(&task->stretch.live, taken + 1);
	while (task->next < task->end) {
		struct ch_range extent = task->next->extent;
		if (task->managed.count && task->managed.items[task->managed.count - 1].end == extent.start)
			task->managed.items[task->managed.count - 1].end = extent.end;
		else
			CH_PUSH(&task->managed, extent);
		task->overhead += extent.end - extent.start;
		list_group(task, NULL);
	}
}

struct judge {
	struct ch_musl *musl;
	size_t unheld;        // calls in flight that no registers show
	uint64_t overrun_end; // of the slot of the last block that was overrun
	size_t missing;
};

// malloc marks a slot taken before it writes the header, and free does the reverse. Both do so
// without the lock, so a fork does not wait for them. free may also wait for the lock in between.
static bool is_in_flight(struct judge *judge, const struct fault *fault)
{
	struct ch_musl *musl = judge->musl;
	const struct ch_musl_group *group = fault->group;
	if (ch_calls_excuse(&musl->calls, group->record, CH_MUSL_RECORD) ||
	    ch_calls_excuse(&musl->calls, ch_musl_slot(group, fault->index), group->stride))
		return true;
	if (fault->frame.content == CH_MUSL_BLOCK)
		return true; // it is only in doubt
	size_t most = ch_musl_parent_threads(musl);
	if (ch_musl_may_be_taking_from(musl, group))
		most += musl->calls.threads.count;
	if (fault->frame.content == CH_MUSL_FREED)
		most += musl->walk->process->threads.count;
	if (judge->unheld >= most)
		return false;
	judge->unheld++;
	musl->calls.is_seen = true;
	return true;
}

static void report(struct judge *judge, const struct fault *fault)
{
	struct ch_walk *walk = judge->musl->walk;
	uint64_t slot = ch_musl_slot(fault->group, fault->index), block = slot + fault->frame.offset;
	struct ch_finding finding = {.kind = CH_DAMAGE_HEADER,
	                             .address = slot + fault->frame.fault,
	                             .block = {block, block + CH_MAX(fault->frame.size, 1)}};
	switch (fault->frame.content) {
	case CH_MUSL_OVERRUN:
		judge->overrun_end = slot + fault->group->stride;
		ch_walk_report(walk, finding, "the bytes that mark the end of a block were overwritten");
		break;
	case CH_MUSL_BAD_HEADER:
		if (slot != judge->overrun_end)
			ch_walk_report(walk, finding, "the header of a block was overwritten");
		break;
	case CH_MUSL_GROUP:
		// The cause has been reported already, if the group's record was refused.
		if (!walk->partial)
			ch_walk_report_structure(
			    walk, block, "the group at %#" PRIx64 " has no record; its blocks are left out",
			    block);
		break;
	default:
		ch_walk_report_structure(walk, fault->group->record,
		                         "the record at %#" PRIx64 " has a freed block as taken",
		                         fault->group->record);
	}
}

static void judge_fault(struct judge *judge, const struct fault *fault)
{
	if (fault->frame.content == CH_MUSL_MISSING)
		judge->missing++;
	else if (is_in_flight(judge, fault))
		CH_PUSH(&judge->musl->walk->allocator.in_transit,
		        ch_musl_slot(fault->group, fault->index) + fault->frame.offset);
	else
		report(judge, fault);
}

static void collect(struct judge *judge, struct task *task)
{
	struct ch_walk *walk = judge->musl->walk;
	CH_PUSH(&walk->stretches, task->stretch);
	CH_FOR_EACH (run, &task->runs) {
		ch_tally_add(&walk->allocator.free, run->free);
		CH_PUSH(&walk->allocator.runs, *run);
	}
	CH_FOR_EACH (range, &task->managed)
		CH_PUSH(&walk->allocator.managed, *range);
	walk->allocator.overhead += task->overhead;
	CH_ARRAY_RELEASE(&task->runs);
	CH_ARRAY_RELEASE(&task->managed);
}

void ch_musl_list_blocks(struct ch_musl *musl)
{
	CH_ARRAY(struct task) tasks = {0};
	uint64_t covered = 0;
	CH_FOR_EACH (group, &musl->groups) {
		if (!tasks.count || (group->extent.start >= covered &&
		                     group - tasks.items[tasks.count - 1].next >= GROUPS_PER_TASK))
			CH_PUSH(&tasks, (struct task){.musl = musl, .next = group});
		tasks.items[tasks.count - 1].end = group + 1;
		covered = CH_MAX(covered, group->extent.end);
	}
	ch_walk_in_parallel(musl->walk, tasks.count, list_task, tasks.items);

	struct judge judge = {.musl = musl};
	CH_FOR_EACH (task, &tasks)
		collect(&judge, task);
	ch_ranges_normalize(&musl->walk->allocator.managed);
	CH_FOR_EACH (task, &tasks) {
		CH_FOR_EACH (fault, &task->faults)
			judge_fault(&judge, fault);
		CH_ARRAY_RELEASE(&task->faults);
	}
	CH_ARRAY_RELEASE(&tasks);
	if (judge.missing)
		ch_walk_warn(musl->walk, CH_WARNING_MISSING_MEMORY,
		             "the dump lacks the start or the end of %zu block%s, which %s left out",
		             judge.missing, judge.missing == 1 ? "" : "s",
		             judge.missing == 1 ? "is" : "are");
}
