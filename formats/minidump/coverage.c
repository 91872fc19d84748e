// A minidump holds whatever its writer chose, so it is partial unless its own list of mappings
// shows that nothing which could hold a root was left out.
#include "formats/minidump/reader.h"

#include <inttypes.h>
#include <signal.h>

enum {
	HEADER_FLAGS = 24,
	WITH_FULL_MEMORY = 0x2,
	WITH_PRIVATE_MEMORY = 0x200,
	// Writers keep a little memory around each register's value. That is not yet a heap.
	SMALLEST_HEAP = 32 << 10,
	SMALLEST_SIGNAL_STACK = 2 << 10,
	LARGEST_SIGNAL_FRAME = 16 << 10,
};

static void find_stack_pointers(const struct ch_process *process, ch_ranges *pointers)
{
	CH_FOR_EACH (thread, &process->threads) {
		uint64_t pointer = thread->registers[process->cpu->stack_pointer];
		if (thread->has_registers)
			ch_ranges_add(pointers, pointer, pointer + 1);
	}
	ch_ranges_normalize(pointers);
}

static bool could_hold_heap(const struct ch_process *process, const ch_ranges *stack_pointers)
{
	CH_FOR_EACH (segment, &process->memory.segments) {
		if (segment->present >= SMALLEST_HEAP && !segment->path &&
		    !ch_process_module(process, segment->end - 1) &&
		    !ch_ranges_overlap(stack_pointers, segment->start, segment->end))
			return true;
	}
	return false;
}

// A handler may run on a signal stack that lies inside the thread's own, above frames that are in
// use. The kernel's frame for it describes that stack: a null link, then start, flags and size.
static bool is_on_signal_stack(const struct ch_memory *memory, struct ch_range stack,
                               uint64_t pointer)
{
	unsigned word = memory->word_size;
	const struct ch_segment *used = ch_memory_segment(memory, pointer);
	for (uint64_t at = 0; at + 4 * word <= used->present; at += word) {
		const uint8_t *bytes = used->bytes + at;
		uint64_t start = ch_load(bytes + word, word), size = ch_load(bytes + 3 * word, word);
		if (!ch_load(bytes, word) && ch_load(bytes + 2 * word, 2) <= SS_ONSTACK &&
		    start > stack.start && start < pointer && size <= stack.end - start &&
		    size >= SMALLEST_SIGNAL_STACK &&
		    start + size - (used->start + at) <= LARGEST_SIGNAL_FRAME)
			return true;
	}
	return false;
}

// Writers cut a stack off below its pointer. Only where the mapping is known to be a stack is that
// no loss: a coroutine's or a signal handler's may lie in the middle of other data.
static bool is_unused_stack(const struct ch_minidump *dump, const struct ch_segment *segment,
                            const ch_ranges *stack_pointers)
{
	const struct ch_process *process = dump->process;
	const struct ch_segment *mapping = ch_memory_segment(&dump->mappings, segment->start);
	const struct ch_range *pointer = ch_ranges_after(stack_pointers, mapping->start);
	if (segment->present || mapping->path || segment->start != mapping->start || !pointer ||
	    pointer->start < segment->end || pointer->start >= mapping->end)
		return false;
	const struct ch_segment *guard = ch_memory_segment(&process->memory, mapping->start - 1);
	bool is_stack =
	    ch_range_contains(dump->stack, mapping->start) || (guard && !guard->access && !guard->path);
	return is_stack &&
	       !is_on_signal_stack(&process->memory, (struct ch_range){mapping->start, mapping->end},
	                           pointer->start);
}

// The front of a module's data, which the loader writes and then protects.
static bool is_relocated_data(const struct ch_minidump *dump, const struct ch_segment *segment)
{
	const struct ch_segment *mapping = ch_memory_segment(&dump->mappings, segment->start);
	const struct ch_segment *next = ch_memory_segment(&dump->mappings, mapping->end);
	const struct ch_module *module = ch_process_module(dump->process, segment->start);
	if (module && module->has_headers)
		return ch_ranges_overlap(&module->data, segment->start, segment->end);
	return module && segment->access == CH_READ && next && next->access & CH_WRITE &&
	       ch_range_contains(module->extent, next->start);
}

static bool may_hold_roots(const struct ch_minidump *dump, const struct ch_segment *segment)
{
	if (segment->access & CH_WRITE || is_relocated_data(dump, segment))
		return true;
	return segment->access & CH_READ && !segment->path &&
	       !ch_ranges_contain(&dump->kernel_pages, segment->start) &&
	       !ch_process_module(dump->process, segment->start);
}

static void report_absent_memory(struct ch_minidump *dump, const ch_ranges *stack_pointers)
{
	struct ch_process *process = dump->process;
	uint64_t absent = 0;
	CH_FOR_EACH (segment, &process->memory.segments) {
		segment->is_unused_stack = is_unused_stack(dump, segment, stack_pointers);
		if (!segment->is_unused_stack && may_hold_roots(dump, segment))
			absent += segment->end - segment->start - segment->present;
	}
	if (!dump->is_mapped && !(ch_minidump_field(dump->file, HEADER_FLAGS, 8) & WITH_FULL_MEMORY)) {
		process->partial = true;
		ch_warn(&process->warnings, CH_WARNING_MISSING_MEMORY,
		        "the minidump does not list the process's mappings, so any amount of memory may "
		        "be left out");
	} else if (absent) {
		process->partial = true;
		ch_warn(&process->warnings, CH_WARNING_MISSING_MEMORY,
		        "the minidump leaves out %" PRIu64 " bytes that could hold blocks or pointers to "
		        "them; a core has them, and so does LLDB's `process save-core --style full`",
		        absent);
	}
}

static void report_absent_registers(struct ch_process *process)
{
	size_t count = 0;
	CH_FOR_EACH (thread, &process->threads)
		count += !thread->has_registers;
	if (!count)
		return;
	process->partial = true;
	ch_warn(&process->warnings, CH_WARNING_NO_THREADS,
	        "the minidump holds no registers for %zu of %zu threads", count,
	        process->threads.count);
}

void ch_minidump_judge_coverage(struct ch_minidump *dump)
{
	struct ch_process *process = dump->process;
	ch_ranges stack_pointers = {0};
	find_stack_pointers(process, &stack_pointers);
	uint64_t flags = ch_minidump_field(dump->file, HEADER_FLAGS, 8);
	process->has_only_stacks = !(flags & (WITH_FULL_MEMORY | WITH_PRIVATE_MEMORY)) &&
	                           !could_hold_heap(process, &stack_pointers);
	// No other system's heap is walked, so more memory would be of no use.
	if (process->os == CH_OS_LINUX)
		report_absent_memory(dump, &stack_pointers);
	report_absent_registers(process);
	CH_ARRAY_RELEASE(&stack_pointers);
}
