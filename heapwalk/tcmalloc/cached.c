// Marks the free objects in thread caches and transfer caches. These lists run through the objects
// themselves and across spans. When one is broken, the objects beyond the break could be anywhere
// in the class, so the whole class is given up rather than call them live.
#include "heapwalk/tcmalloc/state.h"

enum {
	TRANSFER_SLOTS = 64
};

struct chain {
	struct ch_tc *tc;
	unsigned class;
	CH_ARRAY(uint64_t) bits; // marked, and not yet kept
	uint64_t last;           // the last object reached
	bool whole;              // it ended in a null link
};

static bool take(struct chain *chain, uint64_t object)
{
	const struct ch_tc *tc = chain->tc;
	size_t index = ch_tc_span_after(tc, object);
	if (index == tc->spans.count)
		return false;
	const struct ch_tc_span *span = &tc->spans.items[index];
	uint64_t bit;
	if (span->kind != CH_TC_SMALL || span->class != chain->class ||
	    !ch_tc_object_bit(tc, span, object, &bit) || !ch_tc_mark(tc, bit))
		return false;
	CH_PUSH(&chain->bits, bit);
	chain->last = object;
	return true;
}

// No object is taken twice, which bounds the walk.
static void follow(struct chain *chain, uint64_t object)
{
	while (object && take(chain, object))
		object = ch_tc_word(chain->tc, object, 0);
	chain->whole = !object;
}

static void undo(struct chain *chain, size_t kept)
{
	while (chain->bits.count > kept) {
		uint64_t bit = chain->bits.items[--chain->bits.count];
		chain->tc->unused[bit / 64] &= ~((uint64_t)1 << bit % 64);
	}
}

static void keep(struct chain *chain)
{
	uint64_t count = chain->bits.count, size = chain->tc->classes[chain->class].size;
	ch_tally_add(&chain->tc->walk->allocator.cached, (struct ch_tally){count, count * size});
	chain->bits.count = 0;
}

static void give_up(struct chain *chain, const char *where)
{
	struct ch_tc_class *class = &chain->tc->classes[chain->class];
	class->lost = true;
	chain->bits.count = 0;
	ch_tc_damage(chain->tc,
	             "a free list in %s breaks off after %#" PRIx64
	             ", so all %u-byte blocks are left out",
	             where, chain->last, class->size);
}

// A push stores the new head before the head's link. In between, the rest of the list hangs from
// a register, and has exactly the length that is on record.
static bool finish_push(struct chain *chain, struct ch_tc_list list)
{
	const struct ch_process *process = chain->tc->walk->process;
	CH_FOR_EACH (thread, &process->threads) {
		bool holds_head = false;
		for (unsigned i = 0; i < process->cpu->register_count; i++)
			holds_head |= thread->registers[i] == list.head;
		if (!holds_head || !ch_range_contains(chain->tc->module->extent, thread->pc))
			continue;
		for (unsigned i = 0; i < process->cpu->register_count; i++) {
			undo(chain, 0);
			if (!take(chain, list.head))
				return false;
			follow(chain, thread->registers[i]);
			if (chain->whole && chain->bits.count == (uint64_t)list.length + 1)
				return true;
		}
		break;
	}
	undo(chain, 0);
	return false;
}

static bool follow_changing_list(struct chain *chain, struct ch_tc_list list)
{
	if (list.head && finish_push(chain, list))
		return true;
	undo(chain, 0);
	follow(chain, list.head);
	uint64_t count = chain->bits.count, batch = chain->tc->classes[chain->class].batch;
	return chain->whole && count <= list.length + batch && list.length <= count + batch;
}

// A list that was zeroed looks empty, and only the cache's total shows that it was not.
static void doubt_empty_lists(struct ch_tc *tc, uint64_t cache, uint64_t lost_bytes)
{
	ch_tc_damage(
	    tc, "the lists of the thread cache at %#" PRIx64 " do not add up; blocks may be missing",
	    cache);
	for (unsigned number = 1; number < tc->class_count; number++)
		if (tc->classes[number].size <= lost_bytes && !ch_tc_thread_list(tc, cache, number).head)
			tc->classes[number].lost = true;
}

static void mark_thread_cache(struct chain *chain, uint64_t cache, bool may_change)
{
	struct ch_tc *tc = chain->tc;
	uint64_t bytes = 0;
	bool changed = false; // a thread changes one list at a time
	for (chain->class = 1; chain->class < tc->class_count; chain->class += 1) {
		const struct ch_tc_class *class = &tc->classes[chain->class];
		struct ch_tc_list list = ch_tc_thread_list(tc, cache, chain->class);
		bytes += (uint64_t)list.length * class->size;
		if (class->lost)
			continue;
		chain->last = cache;
		follow(chain, list.head);
		bool sound = chain->whole && chain->bits.count == list.length;
		if (!sound && may_change && !changed) {
			changed = true;
			sound = follow_changing_list(chain, list);
			tc->in_flux |= sound;
		}
		// Only a cache that is being set up has lists without their size.
		if (sound && (list.object_size == class->size || (tc->busy && !list.head)))
			keep(chain);
		else
			give_up(chain, "a thread's cache");
	}
	uint64_t expected = ch_tc_thread_cache_bytes(tc, cache);
	if (bytes != expected && may_change)
		tc->in_flux = true;
	else if (bytes != expected)
		doubt_empty_lists(tc, cache, expected > bytes ? expected - bytes : 0);
}

// Each used slot holds the first and the last object of one batch.
static void mark_transfer_cache(struct chain *chain)
{
	const struct ch_tc *tc = chain->tc;
	const struct ch_tc_class *class = &tc->classes[chain->class];
	uint64_t central = ch_tc_central(tc, chain->class);
	uint64_t slots = central + CH_TC_CENTRAL_TRANSFERS * tc->word;
	uint64_t counts = slots + 2 * TRANSFER_SLOTS * tc->word;
	if (class->lost || counts - central >= tc->central_stride)
		return; // a build for small memory has no slots
	chain->last = central;
	uint32_t used = ch_tc_int(tc, counts, 0), most = ch_tc_int(tc, counts, 2);
	bool sound = used <= most && most && most <= TRANSFER_SLOTS &&
	             ch_tc_word(tc, central, CH_TC_CENTRAL_CLASS) == chain->class;
	for (uint32_t slot = 0; sound && slot < used; slot++) {
		follow(chain, ch_tc_word(tc, slots, 2 * slot));
		sound = chain->whole && chain->bits.count == class->batch &&
		        chain->last == ch_tc_word(tc, slots, 2 * slot + 1);
		if (sound) {
			keep(chain);
		} else if (class->locked && slot == used - 1) {
			undo(chain, 0); // a slot is counted before it is filled
			return;
		}
	}
	if (!sound)
		give_up(chain, "the transfer cache");
}

void ch_tc_mark_cached(struct ch_tc *tc)
{
	struct chain chain = {.tc = tc};
	// A forked child keeps the caches of its parent's other threads just as the fork caught them.
	size_t in_use = 0;
	CH_FOR_EACH (cache, &tc->thread_caches)
		in_use += ch_tc_thread_cache_bytes(tc, *cache) != 0;
	bool may_change = tc->busy || in_use > tc->walk->process->threads.count;
	CH_FOR_EACH (cache, &tc->thread_caches)
		mark_thread_cache(&chain, *cache, may_change);
	for (chain.class = 1; chain.class < tc->class_count; chain.class += 1)
		mark_transfer_cache(&chain);
	CH_ARRAY_RELEASE(&chain.bits);
}
