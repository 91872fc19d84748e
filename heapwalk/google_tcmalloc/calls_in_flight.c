// The allocator is linked in, so its code cannot be told from the program's. Any thread that is
// running may be inside it; one that waits in a system call is inside only if a lock is held.
#include "heapwalk/google_tcmalloc/state.h"

enum {
	// A batch lies on the stack, and the frames that know the cache lie above it.
	FRAME_WORDS = 2 * CH_GTC_MOST_BATCH + 64,
};

// The allocator calls memcpy and the clock, so a thread in another module may be inside too.
static const struct ch_call_rules rules = {
    .library = "libtcmalloc",
    .least = CH_CALL_NEARBY,
    .frame_words = FRAME_WORDS,
    .faults_on_damage = true,
};

void ch_gtc_find_calls(struct ch_gtc *gtc)
{
	gtc->calls = ch_calls_find(gtc->walk->process, gtc->module, &rules);
	for (uint64_t number = 1; number < gtc->class_count; number++)
		gtc->calls.is_seen |=
		    gtc->classes[number].is_locked ||
		    ch_gtc_is_locked(gtc, gtc->central.start + number * gtc->central_stride);
	gtc->is_busy = gtc->calls.is_seen || gtc->calls.has_unknown_thread;
	CH_FOR_EACH (call, &gtc->calls.threads)
		gtc->is_busy |= !call->thread->is_in_system_call;
}

static bool is_table(const struct ch_gtc *gtc, uint64_t address)
{
	return ch_range_contains(gtc->central, address) || ch_ranges_contain(&gtc->metadata, address);
}

static bool holds_table(const struct ch_gtc *gtc, const struct ch_thread *thread)
{
	const struct ch_cpu *cpu = gtc->walk->process->cpu;
	for (unsigned i = 0; i < cpu->register_count; i++) {
		if (is_table(gtc, thread->registers[i]))
			return true;
	}
	for (uint64_t i = 0; i < FRAME_WORDS; i++) {
		if (is_table(gtc,
		             ch_gtc_word(gtc, thread->registers[cpu->stack_pointer] + i * CH_GTC_WORD)))
			return true;
	}
	return false;
}

// A batch between two caches leaves every table sound, so only the thread itself shows it.
void ch_gtc_warn_of_calls(struct ch_gtc *gtc)
{
	CH_FOR_EACH (call, &gtc->calls.threads)
		gtc->calls.is_seen = gtc->calls.is_seen ||
		                     (!call->thread->is_in_system_call && holds_table(gtc, call->thread));
	ch_calls_warn(&gtc->calls, gtc->walk,
	              "a few free blocks that it was moving between caches may count as live");
}
