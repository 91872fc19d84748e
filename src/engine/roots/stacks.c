// Mappings merge, so a mapping's bounds say little about a stack's. libc keeps the true ones in
// the thread's descriptor, at the top of the stack: a start and a size that enclose the descriptor
// itself. The stacks of ended threads are found by their descriptors too.
#include "src/engine/roots/stacks.h"

#include "base/threads/musl_thread.h"

#include <elf.h>

enum {
	MOST_OVERLAP = 4,
	OUTER_FRAMES = 16,       // unwinding may stray a little past the true outermost one
	MOST_ABORT_BYTES = 1024, // less than a signal frame, which holds the registers of other code
};

static bool ends_process(const char *function)
{
	static const char *const names[] = {"abort", "raise", "gsignal", "__assert_fail"};
	function += ch_starts_with(function, "__GI_") ? strlen("__GI_") : 0;
	for (size_t i = 0; i < CH_LENGTH(names); i++) {
		if (strcmp(function, names[i]) == 0)
			return true;
	}
	return false;
}

// abort() keeps nothing of its caller's but the saved registers, and unwinding recovers those.
static void skip_abort(const struct ch_process *process, struct ch_symbols *symbols,
                       const struct ch_thread *thread, struct ch_frames frames,
                       struct ch_stack *stack)
{
	size_t caller = 0;
	for (size_t i = 0; i + 1 < frames.count && frames.items[i].module == frames.items[0].module;
	     i++) {
		const struct ch_frame *frame = &frames.items[i];
		if (!frame->stack.end || (!frame->inlined && frame->stack.end != frame[1].stack.start) ||
		    frame->stack.end - frames.items[0].stack.start > MOST_ABORT_BYTES)
			break;
		if (!frame->inlined && frame->function && ends_process(frame->function))
			caller = i + 1;
	}
	uint64_t saved[CH_MAX_REGISTERS];
	if (caller && ch_symbols_saved_registers(symbols, thread, caller, saved)) {
		stack->first_frame = caller;
		memcpy(stack->registers, saved, sizeof(saved));
		stack->registers[process->cpu->stack_pointer] = frames.items[caller].stack.start;
	}
}

// A signal handler may run on a stack that lies inside the thread's own, above older frames.
static uint64_t lowest_in_use(const struct ch_process *process, struct ch_frames frames,
                              const struct ch_stack *found, struct ch_range stack)
{
	uint64_t lowest = found->registers[process->cpu->stack_pointer];
	for (size_t i = found->first_frame; i < frames.count; i++) {
		if (ch_range_contains(stack, frames.items[i].stack.start))
			lowest = CH_MIN(lowest, frames.items[i].stack.start);
	}
	// Only a function that calls no other has anything below its stack pointer.
	return found->first_frame ? lowest
	                          : lowest - CH_MIN(process->cpu->red_zone, lowest - stack.start);
}

// A coroutine's first return address is planted by whatever made it. Its stack may be a local
// array, and the frames that switched to it then lie below, where no unwinding leads.
static bool is_in_coroutine(struct ch_symbols *symbols, struct ch_frames frames)
{
	for (size_t i = frames.count, left = OUTER_FRAMES; i-- > 1 && left; left--) {
		const struct ch_frame *frame = &frames.items[i];
		if (!frame->is_signal && !frame[-1].is_signal && !frame[-1].inlined &&
		    ch_symbols_follows_no_call(symbols, frame->pc))
			return true;
	}
	return false;
}

static struct ch_stack find_stack(const struct ch_process *process, struct ch_symbols *symbols,
                                  const struct ch_thread *thread, ch_ranges *dead)
{
	uint64_t pointer = thread->registers[process->cpu->stack_pointer];
	uint64_t descriptor = ch_descriptor_of(process, thread->thread_pointer);
	const struct ch_segment *first =
	    ch_memory_segment(&process->memory, ch_process_auxv(process, AT_RANDOM));
	struct ch_stack stack = {0};
	memcpy(stack.registers, thread->registers, sizeof(stack.registers));
	struct ch_range block;
	struct ch_musl_thread of_musl;
	if (first && pointer >= first->start && pointer < first->end) {
		stack.whole = block = (struct ch_range){first->start, first->end};
	} else if (ch_musl_thread_at(process, descriptor, &of_musl)) {
		if (!ch_range_contains(of_musl.stack, pointer))
			return stack;
		stack.whole = block = of_musl.stack;
		if (ch_range_contains(of_musl.block, pointer)) {
			stack.whole = of_musl.block;
			stack.thread_data = (struct ch_range){block.end, of_musl.block.end};
		}
	} else if (descriptor && ch_descriptor_stack(process, descriptor, &block) &&
	           ch_range_contains(block, pointer) && pointer < descriptor) {
		uint64_t below = process->cpu->tls_below_thread_pointer
		                     ? CH_MIN(ch_static_tls_size(process), descriptor - pointer)
		                     : 0;
		stack.whole = block;
		stack.thread_data = (struct ch_range){(descriptor - below) & ~7ULL, block.end};
		block.end = stack.thread_data.start;
	} else {
		return stack;
	}
	struct ch_frames frames = ch_symbols_unwind(symbols, thread);
	if (thread == process->threads.items)
		skip_abort(process, symbols, thread, frames, &stack);
	stack.used = (struct ch_range){lowest_in_use(process, frames, &stack, block), block.end};
	if (!is_in_coroutine(symbols, frames))
		ch_ranges_add(dead, block.start, stack.used.start);
	return stack;
}

static bool is_in_use(const struct ch_process *process, struct ch_range block)
{
	CH_FOR_EACH (thread, &process->threads) {
		if (!thread->has_registers || ch_range_contains(block, thread->thread_pointer) ||
		    ch_range_contains(block, thread->registers[process->cpu->stack_pointer]))
			return true;
	}
	return false;
}

static void find_ended(const struct ch_process *process, struct ch_run run, ch_ended_stacks *found)
{
	for (struct ch_ended_stack next; ch_descriptor_next(process, &run, &next.descriptor);) {
		if (ch_descriptor_stack(process, next.descriptor.address, &next.whole) &&
		    !is_in_use(process, next.whole))
			CH_PUSH(found, next);
	}
}

void ch_stacks_find_ended(const struct ch_process *process, const ch_ranges *candidates,
                          const ch_ranges *skipped, ch_ended_stacks *found)
{
	if (process->partial)
		return;
	CH_FOR_EACH (range, candidates) {
		struct ch_run run;
		for (struct ch_range rest = *range, gap; ch_ranges_next_gap(skipped, &rest, &gap);) {
			while (ch_memory_next_run(&process->memory, &gap, &run))
				find_ended(process, run, found);
		}
	}
}

void ch_stacks_find(const struct ch_process *process, struct ch_symbols *symbols,
                    const ch_ranges *candidates, struct ch_stack *stacks, ch_ranges *dead)
{
	// Stacks overlap only in a damaged dump, where each would be scanned anew.
	uint64_t budget = 0;
	CH_FOR_EACH (segment, &process->memory.segments)
		budget += MOST_OVERLAP * segment->present;
	for (size_t i = 0; budget && i < process->threads.count; i++) {
		if (process->threads.items[i].has_registers)
			stacks[i] = find_stack(process, symbols, &process->threads.items[i], dead);
		struct ch_run run;
		for (struct ch_range rest = stacks[i].used;
		     ch_memory_next_run(&process->memory, &rest, &run);)
			budget -= CH_MIN(budget, run.size);
	}
	ch_ranges_normalize(dead);

	ch_ended_stacks ended = {0};
	ch_stacks_find_ended(process, candidates, dead, &ended);
	// The descriptor itself stays a root: it holds the thread's result, and its table of TLS
	// blocks.
	CH_FOR_EACH (stack, &ended) {
		ch_ranges_add(dead, stack->whole.start, stack->descriptor.address);
		if (!process->cpu->tls_below_thread_pointer)
			ch_ranges_add(dead, stack->descriptor.thread_pointer + process->cpu->word_size,
			              stack->whole.end);
	}
	CH_ARRAY_RELEASE(&ended);
	ch_ranges_normalize(dead);
}
