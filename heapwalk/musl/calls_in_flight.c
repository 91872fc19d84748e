// malloc shares its module with the rest of the C library, and calls nothing outside it. So a
// thread is inside only if it runs that module's code, and waiting threads do too. But only two
// system calls leave a record half changed: the one that wakes a thread that waits for the lock,
// and mremap.
#include "base/threads/musl_thread.h"
#include "base/threads/parent_threads.h"
#include "heapwalk/musl/slot.h"

#include <signal.h>

enum {
	PRIVATE_WAKE = 129, // FUTEX_WAKE | FUTEX_PRIVATE_FLAG
	MAY_MOVE = 1,       // MREMAP_MAYMOVE
};

static bool is_outside(const struct ch_process *process, const struct ch_thread *thread)
{
	if (ch_musl_thread_has_raised(process, thread))
		return true;
	uint64_t second = ch_system_call_argument(process, thread, 1);
	bool is_remapping = second && second % CH_MUSL_PAGE == 0 &&
	                    ch_system_call_argument(process, thread, 3) == MAY_MOVE;
	return thread->is_in_system_call && second != PRIVATE_WAKE && !is_remapping;
}

void ch_musl_find_calls(struct ch_musl *musl)
{
	static const struct ch_call_rules rules = {
	    .library = "ld-musl-",
	    .least = CH_CALL_RUNNING,
	    .frame_words = 64,        // it recurses once for each group that a new one lies in
	    .faults_on_damage = true, // its assertions fault
	    .is_outside = is_outside,
	};
	musl->calls = ch_calls_find(musl->walk->process, musl->module, &rules);
	musl->calls.is_seen = false; // most of that code is not malloc's
}

// The table of each class's current group lies just before the counts.
bool ch_musl_may_be_taking_from(const struct ch_musl *musl, const struct ch_musl_group *group)
{
	uint64_t record;
	return musl->calls.threads.count && musl->context && group->size_class < CH_MUSL_CLASSES &&
	       ch_memory_word(musl->memory,
	                      musl->usage - (uint64_t)(CH_MUSL_CLASSES - group->size_class) * 8,
	                      &record) &&
	       record == group->record;
}

size_t ch_musl_parent_threads(struct ch_musl *musl)
{
	if (musl->knows_parent_threads)
		return musl->parent_threads;
	ch_ranges writable = {0};
	CH_FOR_EACH (segment, &musl->memory->segments) {
		if (segment->access & CH_WRITE)
			ch_ranges_add(&writable, segment->start, segment->end);
	}
	ch_descriptors threads = {0};
	ch_find_parent_threads(musl->walk->process, &writable, &threads);
	musl->parent_threads = threads.count;
	musl->knows_parent_threads = true;
	CH_ARRAY_RELEASE(&threads);
	CH_ARRAY_RELEASE(&writable);
	return musl->parent_threads;
}

// The free slot that contains the address, from there to its end; or an empty range.
static struct ch_range free_block_at(const struct ch_walk *walk, uint64_t address)
{
	CH_FOR_EACH (stretch, &walk->stretches) {
		ch_block slot = ch_blocks_search(&stretch->free, address);
		if (slot != CH_NO_BLOCK)
			return (struct ch_range){address, stretch->free.address[slot] +
			                                      ch_blocks_size(&stretch->free, slot)};
	}
	return (struct ch_range){0};
}

// free leaves an offset of zero in the header. The second call therefore takes the unit before the
// block for the header of its group, and faults on what it finds there.
void ch_musl_explain_crash(struct ch_musl *musl)
{
	const struct ch_process *process = musl->walk->process;
	const struct ch_thread *thread = process->threads.items;
	if (!process->threads.count || !thread->has_registers || !musl->module ||
	    !ch_range_contains(musl->module->extent, thread->pc) ||
	    !(ch_thread_has_faulted(process, thread) || process->signal == SIGTRAP))
		return;
	for (unsigned i = 0; i < process->cpu->register_count; i++) {
		uint64_t address = thread->registers[i], before = address - CH_MUSL_UNIT, record;
		uint32_t header;
		if (address % CH_MUSL_UNIT || !ch_memory_word(musl->memory, before, &record) ||
		    !ch_memory_read(musl->memory, address - CH_MUSL_HEADER, sizeof(header), &header) ||
		    header != CH_MUSL_FREED_HEADER || !ch_thread_holds(process, thread, before) ||
		    !ch_thread_holds(process, thread, record))
			continue;
		struct ch_range block = free_block_at(musl->walk, address);
		if (!block.start)
			continue;
		ch_walk_report(
		    musl->walk,
		    (struct ch_finding){
		        .kind = CH_DAMAGE_DOUBLE_FREE, .address = address, .block = block, .is_free = true},
		    "a block that was already free was given to free or realloc, which crashed");
		return;
	}
}
