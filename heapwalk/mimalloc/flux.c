// mimalloc takes no locks, so only a thread's registers show that it is changing something. The
// program itself never holds the address of a segment's header.
#include "heapwalk/mimalloc/state.h"

#include <signal.h>

enum {
	STACK_WORDS = 32 // where a function that mimalloc calls saves its caller's registers
};

// During a system call the other registers are left over from anything. A thread that faulted
// inside malloc met the damage, and did not make it.
static uint64_t telling_registers(const struct ch_process *process, const struct ch_thread *thread)
{
	bool faulted = thread == process->threads.items &&
	               (process->signal == SIGSEGV || process->signal == SIGBUS);
	if (!thread->has_registers || faulted)
		return 0;
	return thread->is_in_system_call ? process->cpu->callee_saved : UINT64_MAX;
}

static void hold(struct ch_mi *mi, uint64_t address)
{
	ch_ranges_add(&mi->in_hand, address, address + 1);
}

void ch_mi_note_threads(struct ch_mi *mi)
{
	const struct ch_process *process = mi->walk->process;
	CH_FOR_EACH (thread, &process->threads) {
		uint64_t telling = telling_registers(process, thread);
		for (unsigned i = 0; i < process->cpu->register_count; i++)
			if (telling >> i & 1)
				hold(mi, thread->registers[i]);
		for (uint64_t i = 0; telling == UINT64_MAX && i < STACK_WORDS; i++)
			hold(mi, ch_mi_word(mi, thread->registers[process->cpu->stack_pointer] + 8 * i));
	}
	ch_ranges_normalize(&mi->in_hand);
}

static bool is_header(const struct ch_mi *mi, uint64_t address)
{
	const struct ch_mi_segment *segment = ch_mi_segment_at(mi, address);
	if (segment)
		return address - segment->extent.start < segment->header_size;
	return ch_ranges_contain(&mi->retired, address) && address % CH_MI_LEAST_SEGMENT < CH_MI_SLICE;
}

static bool is_inside(const struct ch_mi *mi, const struct ch_thread *thread)
{
	uint64_t telling = telling_registers(mi->walk->process, thread);
	// Outside a library's code, a call from it shows only in what its callee has preserved.
	if (mi->code.count)
		telling &= mi->walk->process->cpu->callee_saved;
	for (unsigned i = 0; i < mi->walk->process->cpu->register_count; i++) {
		uint64_t value = thread->registers[i];
		if (telling >> i & 1 && is_header(mi, value))
			return true;
	}
	// The wrappers of mmap and madvise have no frame, so their return address is on top.
	uint64_t top = ch_mi_word(mi, thread->registers[mi->walk->process->cpu->stack_pointer]);
	return ch_ranges_contain(&mi->code, thread->pc) ||
	       (thread->is_in_system_call && ch_ranges_contain(&mi->code, top));
}

void ch_mi_warn_of_flux(struct ch_mi *mi)
{
	CH_FOR_EACH (thread, &mi->walk->process->threads)
		mi->in_flux |= is_inside(mi, thread);
	if (mi->in_flux)
		ch_warn(mi->walk->warnings, CH_WARNING_HEAP_IN_FLUX,
		        "mimalloc: a thread was inside malloc or free; free blocks that it was moving "
		        "between lists may count as live");
}
