// Objects on their way between lists hang from a thread's registers or the top of its stack. So may
// a list of the program's own, which looks just the same. A chain is therefore taken as free only
// when it has exactly the length that the allocator's own counters leave unexplained.
#include "heapwalk/tcmalloc/calls_in_flight.h"

enum {
	MOST_CALLS = 256, // each is tried against every thread cache
	MIN_BATCH = 4,    // a shorter chain has the right length too easily
};

// A change shows in totals that name no structure, so a call excuses them whatever it holds. Words
// below the top of the stack are too often stale for that.
static const struct ch_call_rules rules = {
    .library = CH_TC_LIBRARY,
    .least = CH_CALL_BINDING,
    .frame_words = 48,
};

void ch_tc_find_calls(struct ch_tc *tc)
{
	tc->calls = ch_calls_find(tc->walk->process, tc->module, &rules);
	tc->calls.threads.count = CH_MIN(tc->calls.threads.count, MOST_CALLS);
	tc->busy = tc->calls.threads.count || tc->calls.has_unknown_thread;
	for (unsigned number = 1; number < tc->class_count; number++) {
		// A lock is 1 when held, and 2 when someone waits for it too.
		uint32_t lock = ch_tc_int(tc, ch_tc_central(tc, number), CH_TC_CENTRAL_LOCK);
		tc->classes[number].locked = lock == 1 || lock == 2;
		tc->calls.is_seen |= tc->classes[number].locked;
		tc->busy |= tc->classes[number].locked;
	}
}

// A push may store the new head before the head's link. In between, both are in registers.
static bool finish_push(struct ch_tc_chain *chain, struct ch_tc_list list,
                        const struct ch_thread *thread)
{
	const struct ch_process *process = chain->tc->walk->process;
	unsigned count = process->cpu->register_count;
	bool holds_head = ch_thread_holds(process, thread, list.head);
	for (unsigned i = 0; holds_head && i < count && ch_tc_chain_take(chain, list.head); i++) {
		ch_tc_chain_follow(chain, thread->registers[i], (uint64_t)list.length + 1);
		if (chain->whole && chain->bits.count == (uint64_t)list.length + 1)
			return true;
		ch_tc_chain_undo(chain);
	}
	return false;
}

// A batch that has been linked in but not yet counted looks like such a push. Then the head's link
// is true, and leads on through free objects.
static void note_possible_batch(const struct ch_tc_chain *chain, uint64_t head)
{
	const struct ch_tc *tc = chain->tc;
	uint64_t object = ch_tc_word(tc, head, 0);
	for (uint64_t left = tc->classes[chain->class].batch; left; left--) {
		const struct ch_tc_span *span = ch_tc_small_span(tc, object);
		if (!span || span->class != chain->class)
			break;
		CH_PUSH(&tc->walk->allocator.in_transit, object);
		object = ch_tc_word(tc, object, 0);
	}
}

bool ch_tc_follow_changing_list(struct ch_tc_chain *chain, struct ch_tc_list list)
{
	ch_tc_chain_undo(chain);
	CH_FOR_EACH (call, &chain->tc->calls.threads) {
		if (finish_push(chain, list, call->thread)) {
			note_possible_batch(chain, list.head);
			return true;
		}
	}
	// Otherwise the links are sound, and the length is behind or ahead by up to a batch.
	uint64_t batch = chain->tc->classes[chain->class].batch;
	ch_tc_chain_follow(chain, list.head, list.length + batch);
	return chain->whole && list.length <= chain->bits.count + batch;
}

static bool is_back_in_span(const struct ch_tc *tc, const struct ch_tc_span *span, uint64_t object)
{
	uint64_t link = span->free_list;
	for (uint32_t left = tc->classes[span->class].objects; link && link != object && left; left--)
		link = ch_tc_word(tc, link, 0);
	return link || span->idle;
}

static bool take_batch(struct ch_tc_chain *chain, uint64_t head, uint64_t bytes)
{
	const struct ch_tc *tc = chain->tc;
	const struct ch_tc_span *span = ch_tc_small_span(tc, head);
	if (!span)
		return false;
	const struct ch_tc_class *class = &tc->classes[span->class];
	uint64_t count = bytes / class->size;
	if (bytes % class->size || count < MIN_BATCH || count > class->batch)
		return false;
	chain->class = span->class;
	ch_tc_chain_follow(chain, head, count);
	bool found = chain->whole && chain->bits.count == count && !is_back_in_span(tc, span, head);
	(found ? ch_tc_chain_keep : ch_tc_chain_undo)(chain);
	return found;
}

void ch_tc_mark_leaving_batch(struct ch_tc_chain *chain, uint64_t bytes)
{
	const struct ch_tc *tc = chain->tc;
	const struct ch_cpu *cpu = tc->walk->process->cpu;
	CH_FOR_EACH (call, &tc->calls.threads) {
		const uint64_t *registers = call->thread->registers;
		for (unsigned i = 0; i < cpu->register_count; i++)
			if (take_batch(chain, registers[i], bytes))
				return;
		for (unsigned i = 0; i < rules.frame_words; i++)
			if (take_batch(chain, ch_tc_word(tc, registers[cpu->stack_pointer], i), bytes))
				return;
	}
}
