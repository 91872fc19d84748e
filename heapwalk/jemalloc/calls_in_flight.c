// jemalloc calls the C library for its locks and its clock in the middle of a change, so a return
// address near the top of the stack counts. Each excuse needs the address of the structure too.
#include "heapwalk/jemalloc/state.h"

enum {
	LOCK_WAIT = 128, // a mutex's private futex operations
	LOCK_WAKE = 129,
};

static const struct ch_call_rules rules = {
    .library = CH_JE_LIBRARY,
    .least = CH_CALL_NEARBY,
    .frame_words = 1024, // with the arrays of a flush
};

// For the warning, a stale return address is not enough. A thread that is further out must be
// working on one of jemalloc's structures, or waiting for a lock in one.
static bool is_surely_inside(const struct ch_je *je, const struct ch_call *call)
{
	const struct ch_process *process = je->walk->process;
	const struct ch_thread *thread = call->thread;
	if (call->evidence == CH_CALL_RUNNING)
		return true;
	const struct ch_module *module = ch_process_module(process, thread->pc);
	if (!module ||
	    !(ch_module_is_named(module, "libc.") || ch_module_is_named(module, "libc-") ||
	      ch_module_is_named(module, "libpthread") || ch_module_is_named(module, "[vdso]")))
		return false;
	bool holds_structure = false;
	for (unsigned i = 0; i < process->cpu->register_count; i++)
		holds_structure |= ch_je_base_at(je, thread->registers[i]) != NULL;
	bool is_locking =
	    ch_thread_holds(process, thread, LOCK_WAIT) || ch_thread_holds(process, thread, LOCK_WAKE);
	return call->evidence == CH_CALL_CALLER ||
	       (holds_structure && (is_locking || !thread->is_in_system_call));
}

void ch_je_find_calls(struct ch_je *je)
{
	const struct ch_cpu *cpu = je->walk->process->cpu;
	je->calls = ch_calls_find(je->walk->process, je->module, &rules);
	CH_FOR_EACH (call, &je->calls.threads) {
		const uint64_t *registers = call->thread->registers;
		for (unsigned i = 0; call->evidence == CH_CALL_RUNNING && i < cpu->register_count; i++)
			ch_ranges_add(&je->in_registers, registers[i], registers[i] + 1);
		if (!ch_module_is_named(je->module, CH_JE_LIBRARY) || !is_surely_inside(je, call))
			continue;
		je->calls.is_seen = true;
		uint64_t stack = registers[cpu->stack_pointer];
		const struct ch_segment *segment = ch_memory_segment(je->memory, stack);
		if (segment)
			ch_ranges_add(&je->frames, stack,
			              CH_MIN(stack + (uint64_t)8 * rules.frame_words, segment->end));
	}
	ch_ranges_normalize(&je->in_registers);
}
