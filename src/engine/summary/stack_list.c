#include "src/engine/summary/stack_list.h"

#include "base/threads/musl_thread.h"
#include "base/threads/parent_threads.h"
#include "src/engine/roots/stacks.h"

#include <elf.h>

struct lister {
	const struct ch_process *process;
	const ch_ranges *managed;
	struct ch_memory whole; // the bounds of mappings, where the dump has them in pieces
	struct ch_stack_list *list;
};

static void join_pieces(struct lister *lister)
{
	__auto_type whole = &lister->whole.segments;
	CH_FOR_EACH (segment, &lister->process->memory.segments) {
		if (segment->is_continuation && whole->count)
			whole->items[whole->count - 1].end = segment->end;
		else
			CH_PUSH(whole, (struct ch_segment){.start = segment->start, .end = segment->end});
	}
}

static void add_mapping_around(struct lister *lister, uint64_t address, enum ch_stack_use use)
{
	const struct ch_segment *segment = ch_memory_segment(&lister->whole, address);
	if (segment && !ch_process_module(lister->process, address) &&
	    !ch_ranges_contain(lister->managed, address))
		CH_PUSH(&lister->list->stacks,
		        (struct ch_listed_stack){.range = {segment->start, segment->end}, .use = use});
}

static void add_running(struct lister *lister, struct ch_symbols *symbols)
{
	const struct ch_process *process = lister->process;
	CH_AUTO_FREE struct ch_stack *stacks = ch_alloc(process->threads.count, sizeof(*stacks));
	ch_ranges dead = {0};
	ch_stacks_find(process, symbols, &(ch_ranges){0}, stacks, &dead);
	CH_ARRAY_RELEASE(&dead);

	bool is_use_known = true;
	for (size_t i = 0; i < process->threads.count; i++) {
		const struct ch_thread *thread = &process->threads.items[i];
		struct ch_range used = stacks[i].used;
		lister->list->in_use += used.end - CH_MIN(used.start, used.end);
		is_use_known &= used.start < used.end;
		if (stacks[i].whole.end)
			CH_PUSH(&lister->list->stacks,
			        (struct ch_listed_stack){.range = stacks[i].whole, .use = CH_STACK_RUNNING});
		if (!stacks[i].thread_data.end && thread->has_registers)
			add_mapping_around(lister, thread->registers[process->cpu->stack_pointer],
			                   CH_STACK_RUNNING);
	}
	if (!is_use_known)
		lister->list->in_use = 0;
	add_mapping_around(lister, ch_process_auxv(process, AT_RANDOM), CH_STACK_MAIN);
}

static void add_ended(struct lister *lister, const struct ch_pools *pools)
{
	const struct ch_process *process = lister->process;
	ch_ranges candidates = {0}, taken = {0};
	CH_FOR_EACH (segment, &process->memory.segments) {
		struct ch_range rest = {segment->start, segment->end}, gap;
		while (!segment->path && segment->access & CH_WRITE &&
		       ch_ranges_next_gap(lister->managed, &rest, &gap))
			CH_PUSH(&candidates, gap);
	}
	ch_ranges_normalize(&candidates);
	CH_FOR_EACH (stack, &lister->list->stacks)
		CH_PUSH(&taken, stack->range);
	CH_FOR_EACH (slab, &pools->slabs)
		CH_PUSH(&taken, slab->extent);
	ch_ranges_normalize(&taken);
	ch_ended_stacks ended = {0};
	ch_stacks_find_ended(process, &candidates, &taken, &ended);
	CH_FOR_EACH (stack, &ended) {
		// musl keeps no stacks to use again.
		struct ch_musl_thread of_musl;
		bool is_unjoined = ch_musl_thread_at(process, stack->descriptor.address, &of_musl)
		                       ? !of_musl.is_parents
		                       : ch_thread_awaits_join(&process->memory, stack->descriptor.address);
		CH_PUSH(&lister->list->stacks,
		        (struct ch_listed_stack){stack->whole,
		                                 is_unjoined ? CH_STACK_UNJOINED : CH_STACK_SPARE,
		                                 is_unjoined ? stack->descriptor.address : 0});
	}
	CH_ARRAY_RELEASE(&ended);
	CH_ARRAY_RELEASE(&taken);
	CH_ARRAY_RELEASE(&candidates);
}

static int by_start(const void *left, const void *right)
{
	const struct ch_listed_stack *a = left, *b = right;
	int order = CH_COMPARE(a->range.start, b->range.start);
	order = order ? order : CH_COMPARE(b->range.end, a->range.end);
	order = order ? order : CH_COMPARE(a->use, b->use);
	return order ? order : CH_COMPARE(a->handle, b->handle);
}

// One stack may lie in another, and then counts with it.
static void make_disjoint(struct ch_stack_list *list)
{
	CH_SORT(&list->stacks, by_start);
	size_t kept = 0;
	uint64_t covered = 0;
	CH_FOR_EACH (stack, &list->stacks) {
		stack->range.start = CH_MAX(stack->range.start, covered);
		if (stack->range.start >= stack->range.end)
			continue;
		covered = stack->range.end;
		list->stacks.items[kept++] = *stack;
	}
	list->stacks.count = kept;
}

void ch_stack_list_find(const struct ch_process *process, struct ch_symbols *symbols,
                        const ch_ranges *managed, const struct ch_pools *pools,
                        struct ch_stack_list *ret)
{
	*ret = (struct ch_stack_list){0};
	struct lister lister = {.process = process, .managed = managed, .list = ret};
	join_pieces(&lister);
	add_running(&lister, symbols);
	add_ended(&lister, pools);
	make_disjoint(ret);
	ch_memory_release(&lister.whole);
}

const struct ch_listed_stack *ch_stack_list_after(const struct ch_stack_list *list,
                                                  uint64_t address)
{
	size_t low = 0;
	for (size_t high = list->stacks.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (list->stacks.items[middle].range.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < list->stacks.count ? &list->stacks.items[low] : NULL;
}
