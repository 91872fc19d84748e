// Where the kernel's restartable sequences cannot be had, each thread has a cache: an array of
// linked lists, one for each class. The caches form a doubly linked list. Other variables point
// into it too, and at caches that were given up, which are empty and so do no harm.
#include "heapwalk/google_tcmalloc/cached.h"

enum {
	LIST_BYTES = 24,
	// In a list, after its head.
	LENGTH = 8,
	MAX_LENGTH = 16,
	MOST_MAX_LENGTH = 1 << 16,
	// After the lists.
	BYTES = 0,
	THREAD = 16,
	NEXT = 32,
	PREVIOUS = 40,
	TAIL_BYTES = 48,
	USUAL_BATCH = 32,
	BATCH_BYTES = 64 << 10,
};

static const char where[] = "a thread's cache";

static uint64_t tail_field(const struct ch_gtc *gtc, uint64_t cache, unsigned offset)
{
	return ch_gtc_word(gtc, cache + (uint64_t)gtc->class_count * LIST_BYTES + offset);
}

// The limit of each list starts at 1, and that of class 0 stays there.
static bool is_cache(const struct ch_gtc *gtc, uint64_t address)
{
	const uint8_t *lists =
	    ch_memory_bytes(gtc->memory, address, (uint64_t)gtc->class_count * LIST_BYTES + TAIL_BYTES);
	if (!lists || !ch_gtc_is_metadata(gtc, address) || ch_load(lists + MAX_LENGTH, 4) != 1)
		return false;
	unsigned plausible = 0;
	for (uint64_t class = 1; class < gtc->class_count; class ++)
		plausible += ch_load(lists + class * LIST_BYTES + MAX_LENGTH, 4) - 1 < MOST_MAX_LENGTH;
	return plausible >= gtc->class_count - gtc->class_count / 8;
}

enum owner {
	OWNER_AT_REST,
	OWNER_RUNNING,
	OWNER_GONE, // it was another thread of the parent, at a fork
};

// A pthread_t lies within a page or so of the thread pointer, on every CPU.
static enum owner find_owner(const struct ch_gtc *gtc, uint64_t cache)
{
	enum {
		NEAR = 4096
	};
	uint64_t self = tail_field(gtc, cache, THREAD);
	bool are_all_known = true;
	CH_FOR_EACH (thread, &gtc->walk->process->threads) {
		are_all_known &= thread->thread_pointer != 0;
		if (thread->thread_pointer - self >= NEAR)
			continue;
		CH_FOR_EACH (call, &gtc->calls.threads) {
			if (call->thread == thread && !thread->is_in_system_call)
				return OWNER_RUNNING;
		}
		return OWNER_AT_REST;
	}
	return are_all_known ? OWNER_GONE : gtc->is_busy ? OWNER_RUNNING : OWNER_AT_REST;
}

static void report_link(struct ch_gtc *gtc, unsigned class, uint64_t holder, uint64_t link)
{
	gtc->classes[class].is_lost = true;
	ch_walk_report(
	    gtc->walk,
	    (struct ch_finding){.kind = CH_DAMAGE_LINK,
	                        .address = holder,
	                        .found = link,
	                        .expected =
	                            link ? "a link to a free block of its size, or the end of the list"
	                                 : "a link to another free block",
	                        .block = {holder, holder + gtc->classes[class].size},
	                        .is_free = true},
	    "the link of a free block in %s is overwritten; the blocks of that size are "
	    "left out",
	    where);
}

struct chain {
	uint64_t count, last, link; // `link` is the first that was not followed
	enum ch_gtc_mark mark;
	bool is_missing;
};

static struct chain follow(struct ch_gtc *gtc, unsigned class, uint64_t head, uint64_t most)
{
	struct chain chain = {.link = head};
	while (chain.link && chain.count < CH_MIN(most, gtc->object_bits) && !chain.is_missing &&
	       (chain.mark = ch_gtc_mark(gtc, class, chain.link)) == CH_GTC_MARKED) {
		chain.count++;
		chain.last = chain.link;
		chain.is_missing = !ch_memory_word(gtc->memory, chain.last, &chain.link);
	}
	return chain;
}

// Whether the list is whole, found without marking it.
static bool has_length(const struct ch_gtc *gtc, unsigned class, uint64_t link, uint64_t length)
{
	for (uint64_t left = CH_MIN(length, gtc->object_bits); left; left--) {
		const struct ch_gtc_span *span = ch_gtc_span_of_object(gtc, link);
		if (!span || span->class != class)
			return false;
		link = ch_gtc_word(gtc, link);
	}
	return !link;
}

// A push may store the new head before the head's link, which then leads wherever the program left
// it. So nothing on a list that is being changed is known to be free.
static void note_changing_list(struct ch_gtc *gtc, uint64_t link, uint64_t length)
{
	gtc->calls.is_seen = true;
	for (uint64_t left = CH_MIN(length, MOST_MAX_LENGTH) + CH_GTC_MOST_BATCH;
	     left && gtc->walk->allocator.in_transit.count < gtc->object_bits &&
	     ch_gtc_span_of_object(gtc, link);
	     left--) {
		CH_PUSH(&gtc->walk->allocator.in_transit, link);
		link = ch_gtc_word(gtc, link);
	}
}

static void mark_list(struct ch_gtc *gtc, unsigned class, uint64_t list)
{
	uint64_t length = ch_gtc_int(gtc, list + LENGTH);
	struct chain chain = follow(gtc, class, ch_gtc_word(gtc, list), length);
	if (!chain.is_missing && !chain.link && chain.count == length)
		return;
	if (chain.mark == CH_GTC_REPEAT) {
		ch_gtc_report_double_free(gtc, class, chain.link, where);
		gtc->classes[class].is_lost = true;
	} else if (chain.is_missing || !chain.last || gtc->walk->lacks_memory) {
		ch_gtc_lose_class(gtc, class, chain.is_missing ? chain.last : list, where);
	} else {
		report_link(gtc, class, chain.last, chain.link);
	}
}

static void mark_cache(struct ch_gtc *gtc, uint64_t cache)
{
	enum owner owner = find_owner(gtc, cache);
	bool may_change = owner != OWNER_AT_REST, is_whole = true;
	uint64_t bytes = 0;
	for (unsigned class = 1; class < gtc->class_count; class ++) {
		uint64_t list = cache + (uint64_t) class * LIST_BYTES, size = gtc->classes[class].size;
		uint64_t head = ch_gtc_word(gtc, list), length = ch_gtc_int(gtc, list + LENGTH);
		uint64_t limit = ch_gtc_int(gtc, list + MAX_LENGTH);
		bytes += size * length;
		if (!size || gtc->classes[class].is_lost) {
			is_whole &= !size;
			continue;
		}
		// A thread changes one list at a time.
		bool is_changing =
		    may_change && !gtc->walk->lacks_memory && !has_length(gtc, class, head, length);
		if (is_changing)
			note_changing_list(gtc, head, length);
		else
			mark_list(gtc, class, list);
		may_change &= !is_changing;
		is_whole &= !gtc->classes[class].is_lost;
		if (limit > 1 || is_changing)
			CH_PUSH(&gtc->walk->allocator.class_uses,
			        (struct ch_class_use){
			            .cache = cache,
			            .size = size,
			            .is_heavy = limit >= CH_MAX(2, CH_MIN(USUAL_BATCH, BATCH_BYTES / size)),
			            .is_torn = is_changing});
	}
	if (bytes == tail_field(gtc, cache, BYTES) || !is_whole)
		return;
	if (owner == OWNER_AT_REST && !ch_gtc_excuse(gtc))
		ch_gtc_lose_all_classes(gtc, cache,
		                        "the lists of a thread's cache do not add up to its size");
	gtc->calls.is_seen |= owner != OWNER_AT_REST;
}

// Marks the caches from this one on, and returns how many are linked both ways.
static uint64_t mark_chain(struct ch_gtc *gtc, uint64_t cache, struct ch_map *seen)
{
	for (uint64_t count = 1;; count++) {
		if (ch_map_add(seen, cache))
			mark_cache(gtc, cache);
		uint64_t next = tail_field(gtc, cache, NEXT);
		if (count > seen->count || !is_cache(gtc, next))
			return count;
		// A thread that is adding or removing one leaves a link behind for a moment.
		if (tail_field(gtc, next, PREVIOUS) != cache && !gtc->is_busy)
			return count;
		cache = next;
	}
}

void ch_gtc_mark_thread_caches(struct ch_gtc *gtc, bool *is_used)
{
	CH_AUTO_MAP seen = {0};
	uint64_t longest = 0, expected = 0;
	CH_FOR_EACH (variable, &gtc->pointers) {
		if (!is_cache(gtc, variable->value))
			continue;
		uint64_t count = mark_chain(gtc, variable->value, &seen);
		longest = CH_MAX(longest, count);
	}
	if (!longest)
		return;
	*is_used = true;
	// With per-CPU caches, the only one that there ever was may have been given up.
	if (ch_gtc_nearest_count(gtc, longest, 0, &expected) &&
	    (expected == longest || (!expected && longest == 1) || ch_gtc_excuse(gtc)))
		return;
	ch_gtc_lose_all_classes(gtc, 0, "the list of the threads' caches is shorter than their count");
}
