// Marks the free objects in thread caches and transfer caches. These lists run through the objects
// themselves and across spans. When one is broken, the objects beyond the break could be anywhere
// in the class, so the whole class is given up rather than call them live.
#include "base/threads/descriptor.h"
#include "heapwalk/tcmalloc/calls_in_flight.h"
#include "heapwalk/tcmalloc/chain.h"

enum {
	TRANSFER_SLOTS = 64,
	MOST_TLS_WORDS = 1 << 24, // that are read for all threads
};

static void give_up(struct ch_tc_chain *chain, struct ch_tc_break at, const char *where)
{
	chain->tc->classes[chain->class].lost = true;
	chain->bits.count = 0;
	ch_tc_report_break(chain->tc, at, where, "blocks of that size cannot be told from free ones");
}

// A list that was zeroed looks empty, and only the cache's total shows that it was not.
static void doubt_empty_lists(struct ch_tc *tc, uint64_t cache, uint64_t lost_bytes)
{
	ch_walk_report_structure(tc->walk, 0,
	                         "the lists of the thread cache at %#" PRIx64
	                         " do not add up; blocks may be missing",
	                         cache);
	for (unsigned number = 1; number < tc->class_count; number++)
		if (tc->classes[number].size <= lost_bytes && !ch_tc_thread_list(tc, cache, number).head)
			tc->classes[number].lost = true;
}

// A push may store the new head before its link. If a fork came in between, the rest of the list
// hung from a register that the child does not have.
static void leave_torn_list(struct ch_tc_chain *chain, uint64_t cache)
{
	ch_tc_chain_undo(chain);
	CH_PUSH(&chain->tc->walk->allocator.class_uses,
	        (struct ch_class_use){
	            .cache = cache, .size = chain->tc->classes[chain->class].size, .is_torn = true});
}

// Returns the bytes that have left its lists and are still in its total.
static uint64_t mark_thread_cache(struct ch_tc_chain *chain, uint64_t cache, bool may_change,
                                  bool is_parents)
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
		ch_tc_chain_follow(chain, list.head, list.length);
		bool sound = chain->whole && chain->bits.count == list.length;
		// When the list is sound, it is the size beside it that is wrong.
		struct ch_tc_break at = sound ? (struct ch_tc_break){.class = chain->class, .last = cache}
		                              : ch_tc_chain_break(chain);
		if (!sound && may_change && !changed) {
			changed = true;
			sound = ch_tc_follow_changing_list(chain, list);
			if (!sound && is_parents) {
				leave_torn_list(chain, cache);
				sound = true;
			}
			tc->calls.is_seen |= sound;
		}
		// Only a cache that is being set up has lists without their size.
		if (sound && (list.object_size == class->size || (tc->busy && !list.head)))
			ch_tc_chain_keep(chain);
		else
			give_up(chain, at, "a thread's cache");
	}
	uint64_t expected = ch_tc_thread_cache_bytes(tc, cache);
	uint64_t surplus = expected > bytes ? expected - bytes : 0;
	if (bytes != expected && !may_change)
		doubt_empty_lists(tc, cache, surplus);
	tc->calls.is_seen |= bytes != expected && may_change;
	return may_change ? surplus : 0;
}

// Each used slot holds the first and the last object of one batch.
static void mark_transfer_cache(struct ch_tc_chain *chain)
{
	const struct ch_tc *tc = chain->tc;
	const struct ch_tc_class *class = &tc->classes[chain->class];
	uint64_t central = ch_tc_central(tc, chain->class);
	uint64_t slots = central + CH_TC_CENTRAL_TRANSFERS * tc->word;
	uint64_t counts = slots + 2 * TRANSFER_SLOTS * tc->word;
	if (class->lost || counts - central >= tc->central_stride)
		return; // a build for small memory has no slots
	chain->last = central;
	chain->stray = 0;
	uint32_t used = ch_tc_int(tc, counts, 0), most = ch_tc_int(tc, counts, 2);
	bool sound = used <= most && most && most <= TRANSFER_SLOTS &&
	             ch_tc_word(tc, central, CH_TC_CENTRAL_CLASS) == chain->class;
	for (uint32_t slot = 0; sound && slot < used; slot++) {
		chain->last = central;
		ch_tc_chain_follow(chain, ch_tc_word(tc, slots, 2 * slot), class->batch);
		sound = chain->whole && chain->bits.count == class->batch &&
		        chain->last == ch_tc_word(tc, slots, 2 * slot + 1);
		if (sound) {
			ch_tc_chain_keep(chain);
		} else if (class->locked && slot == used - 1) {
			ch_tc_chain_undo(chain); // a slot is counted before it is filled
			return;
		}
	}
	if (!sound)
		give_up(chain, ch_tc_chain_break(chain), "the transfer cache");
}

// The caches that the thread-locals of the process's own threads lead to. False if that is unknown.
static bool find_own_caches(const struct ch_tc *tc, struct ch_map *own)
{
	const struct ch_process *process = tc->walk->process;
	CH_AUTO_MAP caches = {0};
	CH_FOR_EACH (cache, &tc->thread_caches)
		ch_map_add(&caches, *cache);
	uint64_t budget = MOST_TLS_WORDS;
	CH_FOR_EACH (thread, &process->threads) {
		struct ch_range tls = ch_static_tls(process, thread->thread_pointer);
		for (uint64_t at = tls.start, value; at < tls.end; at += tc->word) {
			if (!budget-- || !ch_memory_word(tc->memory, at, &value))
				return false;
			if (ch_map_get(&caches, value).number)
				ch_map_add(own, value);
		}
	}
	return own->count;
}

void ch_tc_mark_cached(struct ch_tc *tc)
{
	struct ch_tc_chain chain = ch_tc_chain_start(tc);
	// A forked child keeps the caches of its parent's other threads just as the fork caught them.
	size_t in_use = 0;
	CH_FOR_EACH (cache, &tc->thread_caches)
		in_use += ch_tc_thread_cache_bytes(tc, *cache) != 0;
	bool may_change = tc->busy || in_use > tc->walk->process->threads.count;
	CH_AUTO_MAP own = {0};
	bool knows_own = find_own_caches(tc, &own);
	CH_ARRAY(uint64_t) leaving = {0};
	CH_FOR_EACH (cache, &tc->thread_caches) {
		// The cache of a thread that has ended is empty.
		bool is_parents =
		    knows_own && !ch_map_get(&own, *cache).number && ch_tc_thread_cache_bytes(tc, *cache);
		uint64_t bytes = mark_thread_cache(&chain, *cache, may_change || is_parents, is_parents);
		if (bytes && leaving.count < tc->calls.threads.count)
			CH_PUSH(&leaving, bytes);
	}
	for (chain.class = 1; chain.class < tc->class_count; chain.class += 1)
		mark_transfer_cache(&chain);
	CH_FOR_EACH (bytes, &leaving)
		ch_tc_mark_leaving_batch(&chain, *bytes);
	CH_ARRAY_RELEASE(&leaving);
	CH_ARRAY_RELEASE(&chain.bits);
}
