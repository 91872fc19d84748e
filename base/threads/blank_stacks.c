// From 2.42 on Linux 6.13, glibc puts a stack's guard inside the stack's mapping, where it cannot
// be read. gcore then writes zeros from there to the end of the mapping, and LLDB writes nothing.
// No true stack is like that: return addresses lie above its pointer, and a descriptor above those.
#include "base/threads/blank_stacks.h"

#include "base/threads/descriptor.h"

enum {
	LEAST_PAGE = 4096,
	MOST_SEARCHED = 64 << 20, // for each stack; no frame is so large
	MOST_BYTES = 1 << 30,     // for all of them
	MOST_LISTED = 1 << 16,
};

struct search {
	const struct ch_process *process;
	uint64_t budget;
};

// Whether the mapping is writable, and holds nothing from the address's page on.
static bool is_blank(struct search *search, uint64_t address)
{
	const struct ch_memory *memory = &search->process->memory;
	const struct ch_segment *segment = ch_memory_segment(memory, address);
	if (!segment || !(segment->access & CH_WRITE) || segment->lost || segment->path)
		return false;
	struct ch_range rest = {CH_MAX(address - address % LEAST_PAGE, segment->start),
	                        address + CH_MIN(segment->end - address, MOST_SEARCHED)};
	for (struct ch_run run; ch_memory_next_run(memory, &rest, &run);) {
		for (uint64_t done = 0; done < run.size; done += LEAST_PAGE) {
			static const uint8_t zeros[LEAST_PAGE];
			if (search->budget < LEAST_PAGE)
				return true;
			if (memcmp(run.bytes + done, zeros, CH_MIN(run.size - done, LEAST_PAGE)) != 0)
				return false;
			search->budget -= LEAST_PAGE;
		}
	}
	return true;
}

static bool has_blank_stack(struct search *search, const struct ch_thread *thread)
{
	const struct ch_process *process = search->process;
	uint64_t pointer = thread->registers[process->cpu->stack_pointer];
	if (is_blank(search, pointer))
		return true;
	// What is known to be partial may well hold stacks and no descriptors.
	if (process->partial || !thread->thread_pointer)
		return false;
	return is_blank(search, thread->thread_pointer) ||
	       (!ch_memory_segment(&process->memory, pointer) &&
	        !ch_memory_segment(&process->memory, thread->thread_pointer));
}

// The head of the list that the thread is on, which is a variable of libc or of the loader; or 0.
static uint64_t list_head_of(const struct ch_process *process, const struct ch_thread *thread)
{
	uint64_t address = ch_descriptor_of(process, thread->thread_pointer);
	struct ch_range rest = {address, address + CH_DESCRIPTOR_SIZE};
	struct ch_descriptor found;
	struct ch_run run;
	if (!ch_memory_next_run(&process->memory, &rest, &run) ||
	    !ch_descriptor_next(process, &run, &found) || found.address != address)
		return 0;
	uint64_t node = found.node;
	for (unsigned steps = 0; steps < MOST_LISTED; steps++) {
		if (ch_process_module(process, node))
			return node;
		if (!ch_memory_word(&process->memory, node, &node) || node == found.node)
			break;
	}
	return 0;
}

// The descriptors of ended threads are roots too. Three lists lie side by side: the stacks that are
// in use, those that libc did not make, and those that wait to be used again.
static bool has_blank_spare_stack(struct search *search)
{
	const struct ch_process *process = search->process;
	int64_t word = process->cpu->word_size;
	uint64_t head = list_head_of(process, process->threads.items);
	for (int64_t list = -1; head && list <= 2; list++) {
		uint64_t at = head + list * 2 * word, first, last;
		if (ch_memory_word(&process->memory, at, &first) &&
		    ch_memory_word(&process->memory, at + word, &last) &&
		    first % LEAST_PAGE == last % LEAST_PAGE &&
		    (is_blank(search, first) || is_blank(search, last)))
			return true;
	}
	return false;
}

void ch_report_blank_stacks(struct ch_process *process)
{
	if (process->os != CH_OS_LINUX || !process->threads.count || process->has_only_stacks)
		return;
	struct search search = {process, MOST_BYTES};
	size_t count = 0;
	CH_FOR_EACH (thread, &process->threads)
		count += thread->has_registers && has_blank_stack(&search, thread);
	if (!count && !has_blank_spare_stack(&search))
		return;
	CH_AUTO_FREE char *whose = count
	                               ? ch_format("%zu of %zu threads", count, process->threads.count)
	                               : ch_strdup("threads that have ended");
	process->partial = true;
	ch_warn(&process->warnings, CH_WARNING_BLANK_STACK,
	        "the stacks of %s are zeros or missing in the dump, so what they held cannot be told "
	        "from leaks. gcore before gdb 18 and LLDB do this with glibc 2.42 or later; `coreheap "
	        "snap --pid PID` reads the whole process, and a core from the kernel has it all",
	        whose);
}
