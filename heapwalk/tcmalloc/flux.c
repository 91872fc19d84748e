// Objects on their way between lists hang from a thread's registers or the top of its stack. So may
// a list of the program's own, which looks just the same. A chain is therefore taken as free only
// when it has exactly the length that the allocator's own counters leave unexplained.
#include "heapwalk/tcmalloc/flux.h"

enum {
	MAX_BUSY_THREADS = 256,
	STACK_WORDS = 48, // the allocator's own frames
	MIN_BATCH = 4,    // a shorter chain has the right length too easily
};

static bool is_code(const struct ch_tc *tc, uint64_t address)
{
	return ch_range_contains(tc->module->extent, address) && !ch_ranges_contain(&tc->data, address);
}

static uint64_t stack_word(const struct ch_tc *tc, const struct ch_thread *thread, unsigned index)
{
	return ch_tc_word(tc, thread->registers[tc->walk->process->cpu->stack_pointer], index);
}

void ch_tc_note_activity(struct ch_tc *tc)
{
	CH_FOR_EACH (thread, &tc->walk->process->threads) {
		// A thread that waits for a lock or for the kernel is one call outside the allocator. Words
		// further up the stack are too often stale to count, and even this one is no proof.
		bool inside = is_code(tc, thread->pc) || is_code(tc, stack_word(tc, thread, 0));
		if (inside && tc->busy_threads.count < MAX_BUSY_THREADS)
			CH_PUSH(&tc->busy_threads, thread);
		tc->busy |= inside || !thread->has_registers || ch_walk_may_be_binding(tc->walk, thread);
		// Where it is linked in, the module's code is mostly the program's.
		tc->in_flux |= is_code(tc, thread->pc) && ch_tc_is_library(tc->module);
	}
	for (unsigned number = 1; number < tc->class_count; number++) {
		// A lock is 1 when held, and 2 when someone waits for it too.
		uint32_t lock = ch_tc_int(tc, ch_tc_central(tc, number), CH_TC_CENTRAL_LOCK);
		tc->classes[number].locked = lock == 1 || lock == 2;
		tc->in_flux |= tc->classes[number].locked;
		tc->busy |= tc->classes[number].locked;
	}
}

// A push may store the new head before the head's link. In between, both are in registers.
static bool finish_push(struct ch_tc_chain *chain, struct ch_tc_list list,
                        const struct ch_thread *thread)
{
	unsigned count = chain->tc->walk->process->cpu->register_count;
	bool holds_head = false;
	for (unsigned i = 0; i < count; i++)
		holds_head |= thread->registers[i] == list.head;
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
	CH_FOR_EACH (thread, &chain->tc->busy_threads) {
		if (finish_push(chain, list, *thread)) {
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
	CH_FOR_EACH (thread, &tc->busy_threads) {
		for (unsigned i = 0; i < tc->walk->process->cpu->register_count; i++)
			if (take_batch(chain, (*thread)->registers[i], bytes))
				return;
		for (unsigned i = 0; i < STACK_WORDS; i++)
			if (take_batch(chain, stack_word(tc, *thread, i), bytes))
				return;
	}
}
