// mimalloc takes no locks, so only a thread's registers and frames show that it is changing
// something. Its code is not known where it is linked in, so any thread may be inside it. That
// excuses little, since the program itself never holds the address of a page's record.
#include "heapwalk/mimalloc/state.h"

const struct ch_call_rules ch_mi_call_rules = {
    .library = CH_MI_LIBRARY,
    .least = CH_CALL_NO_EVIDENCE,
    .frame_words = 32, // where a function that mimalloc calls saves its caller's registers
    .faults_on_damage = true,
};

static bool is_header(const struct ch_mi *mi, uint64_t address)
{
	const struct ch_mi_segment *segment = ch_mi_segment_at(mi, address);
	if (ch_mi_is_record(mi, address))
		return true;
	if (segment)
		return address - segment->extent.start < segment->header_size;
	return ch_ranges_contain(&mi->retired, address) && address % CH_MI_LEAST_SEGMENT < CH_MI_SLICE;
}

static bool is_inside(const struct ch_mi *mi, const struct ch_call *call)
{
	const struct ch_cpu *cpu = mi->walk->process->cpu;
	const struct ch_thread *thread = call->thread;
	// Outside a library's code, a call from it shows only in what its callee has preserved.
	uint64_t valid = mi->code.count || thread->is_in_system_call ? cpu->callee_saved : UINT64_MAX;
	for (unsigned i = 0; i < cpu->register_count; i++)
		if (valid >> i & 1 && is_header(mi, thread->registers[i]))
			return true;
	// The wrappers of mmap and madvise have no frame, so their return address is on top.
	return thread->is_in_system_call && call->evidence == CH_CALL_CALLER;
}

void ch_mi_find_calls(struct ch_mi *mi)
{
	CH_FOR_EACH (call, &mi->calls.threads)
		mi->calls.is_seen |= is_inside(mi, call);
}
