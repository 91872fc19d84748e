// Two structures that disagree are damaged, unless a thread was changing them. Such a thread is in
// jemalloc's code or a few calls beyond it, and has their address in a register or in its frames.
// Stale words can make that seem so, and therefore it only ever excuses a disagreement.
#include "heapwalk/jemalloc/state.h"

#include "base/text.h"

enum {
	MAX_BUSY_THREADS = 1024,
	CALL_WORDS = 32,    // the frames of a lock, a clock or a system call
	FRAME_WORDS = 1024, // jemalloc's own, with the arrays of a flush
	LOCK_WAIT = 128,    // a mutex's private futex operations
	LOCK_WAKE = 129,
};

static bool is_code(const struct ch_je *je, uint64_t address)
{
	return ch_range_contains(je->module->extent, address) && !ch_ranges_contain(&je->data, address);
}

// The thread sent itself the signal, as abort() does: both are arguments of its system call.
static bool is_raising(const struct ch_process *process, const struct ch_thread *thread)
{
	bool has_id = false, has_signal = false;
	for (unsigned i = 0; i < process->cpu->register_count; i++) {
		has_id |= thread->registers[i] == thread->id;
		has_signal |= thread->registers[i] == (uint64_t)process->signal;
	}
	return thread == process->threads.items && process->signal && has_id && has_signal;
}

// 0 in jemalloc's code; otherwise the words of stack up to what may be a return to it.
static unsigned distance_from_code(const struct ch_je *je, const struct ch_thread *thread,
                                   uint64_t stack)
{
	if (is_code(je, thread->pc))
		return 0;
	if (ch_walk_may_be_binding(je->walk, thread))
		return CALL_WORDS;
	unsigned words = 0;
	while (words < CALL_WORDS && !is_code(je, ch_je_word(je, stack + (uint64_t)8 * words)))
		words++;
	return words + 1;
}

bool ch_je_is_library(const struct ch_module *module)
{
	return module->path && ch_starts_with(ch_base_name(module->path), "libjemalloc");
}

static bool is_in_c_library(const struct ch_process *process, uint64_t pc)
{
	const struct ch_module *module = ch_process_module(process, pc);
	const char *name = module && module->path ? ch_base_name(module->path) : "";
	return ch_starts_with(name, "libc.") || ch_starts_with(name, "libc-") ||
	       ch_starts_with(name, "libpthread") || ch_starts_with(name, "[vdso]");
}

// For the warning, a stale return address is not enough. A thread that is further out must be
// working on one of jemalloc's structures, or waiting for a lock in one.
static bool is_surely_inside(const struct ch_je *je, const struct ch_thread *thread,
                             unsigned distance)
{
	const struct ch_process *process = je->walk->process;
	if (!distance || !is_in_c_library(process, thread->pc))
		return !distance;
	bool holds_structure = false, is_locking = false;
	for (unsigned i = 0; i < process->cpu->register_count; i++) {
		holds_structure |= ch_je_base_at(je, thread->registers[i]) != NULL;
		is_locking |= thread->registers[i] == LOCK_WAIT || thread->registers[i] == LOCK_WAKE;
	}
	return distance == 1 || (holds_structure && (is_locking || !thread->is_in_system_call));
}

void ch_je_note_activity(struct ch_je *je)
{
	const struct ch_process *process = je->walk->process;
	unsigned busy = 0;
	je->is_any_thread_unknown = !process->threads.count;
	CH_FOR_EACH (thread, &process->threads) {
		uint64_t stack = thread->registers[process->cpu->stack_pointer];
		unsigned distance = distance_from_code(je, thread, stack);
		je->is_any_thread_unknown |= !thread->has_registers;
		// Where calls leave the return address in a register, a leaf function has no frame.
		for (unsigned i = 0; distance > CALL_WORDS && i < process->cpu->register_count; i++)
			distance -= is_code(je, thread->registers[i]);
		if (distance > CALL_WORDS || is_raising(process, thread))
			continue;
		if (++busy > MAX_BUSY_THREADS) {
			je->is_any_thread_unknown = true;
			break;
		}
		// Where it is linked in, the module's code is mostly the program's.
		bool is_inside = ch_je_is_library(je->module) && is_surely_inside(je, thread, distance);
		je->in_flux |= is_inside;
		for (unsigned i = 0; i < process->cpu->register_count; i++) {
			uint64_t value = thread->registers[i];
			ch_ranges_add(&je->in_frames, value, value + 1);
			if (!distance)
				ch_ranges_add(&je->in_registers, value, value + 1);
		}
		struct ch_je_scan scan = {
		    .memory = je->memory,
		    .rest = {stack - process->cpu->red_zone, stack + (uint64_t)8 * FRAME_WORDS}};
		while (ch_je_scan_next(&scan))
			ch_ranges_add(&je->in_frames, scan.value, scan.value + 1);
		const struct ch_segment *segment = ch_memory_segment(je->memory, stack);
		if (is_inside && segment)
			ch_ranges_add(&je->calls, stack,
			              CH_MIN(stack + (uint64_t)8 * FRAME_WORDS, segment->end));
	}
	ch_ranges_normalize(&je->in_frames);
	ch_ranges_normalize(&je->in_registers);
}

bool ch_je_is_changing(struct ch_je *je, uint64_t address, uint64_t size)
{
	bool is_held =
	    je->is_any_thread_unknown || ch_ranges_overlap(&je->in_frames, address, address + size);
	je->in_flux |= is_held;
	return is_held;
}
