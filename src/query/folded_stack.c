#include "src/query/folded_stack.h"

#include "base/model/stack_depth.h"

enum {
	LONGEST_CYCLE = 48,
	LEAST_FOLDED = 8, // frames; fewer are easier to read as they are
};

static bool are_alike(const struct ch_snapshot_frame *a, const struct ch_snapshot_frame *b)
{
	return a->pc == b->pc && a->function == b->function && a->inlined == b->inlined;
}

// Of the cycles that start at the frame, the one that leaves out the most.
static struct ch_frame_run run_at(const struct ch_snapshot_thread *thread, size_t first)
{
	const struct ch_snapshot_frame *frames = thread->frames.items + first;
	size_t left = thread->frames.count - first, most_folded = LEAST_FOLDED - 1;
	struct ch_frame_run best = {first, 1, 1};
	for (size_t length = 1; length <= LONGEST_CYCLE; length++) {
		size_t end = length;
		while (end < left && are_alike(&frames[end], &frames[end - length]))
			end++;
		size_t times = end / length;
		if ((times - 1) * length > most_folded) {
			most_folded = (times - 1) * length;
			best = (struct ch_frame_run){first, length, times};
		}
	}
	return best;
}

struct ch_folded_stack *ch_folded_stack_create(const struct ch_snapshot_thread *thread)
{
	struct ch_folded_stack *stack = CH_NEW(struct ch_folded_stack);
	for (size_t at = 0; at < thread->frames.count;) {
		struct ch_frame_run run = run_at(thread, at);
		CH_PUSH(&stack->runs, run);
		at += run.length * run.times;
	}
	size_t calls = 0;
	CH_FOR_EACH (frame, &thread->frames)
		calls += !frame->inlined;
	stack->is_cut = calls >= CH_MAX_STACK_DEPTH || calls == CH_OLDER_MAX_STACK_DEPTH;
	return stack;
}

void ch_folded_stack_destroy(struct ch_folded_stack *stack)
{
	if (!stack)
		return;
	CH_ARRAY_RELEASE(&stack->runs);
	free(stack);
}
