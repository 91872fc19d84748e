// Finds the thread caches. One begins with a free list for each class, and each list holds the size
// of its objects, which makes a pattern that nothing else has. The cache of a thread that ended
// keeps the pattern, but its lists are empty, so it need not be told apart.
//
// A missed cache would turn free objects into live ones. So caches are found twice: through the
// links between them, and by a search of the metadata. Then they are counted.
#include "heapwalk/tcmalloc/state.h"

enum {
	// After the lists come two totals, the sampler, perhaps the thread's id, and the two links.
	TAIL_WORDS = 12,
	HEAVY_LIMIT = 8, // the batches of large classes are smaller, and say little
};

// A list is a pointer, four counters of half a word each, and the size.
static unsigned size_offset(const struct ch_tc *tc)
{
	return 3 * tc->word;
}

static uint64_t list_at(const struct ch_tc *tc, uint64_t cache, unsigned class)
{
	return cache + class * ch_tc_thread_list_size(tc);
}

struct ch_tc_list ch_tc_thread_list(const struct ch_tc *tc, uint64_t cache, unsigned class)
{
	uint64_t list = list_at(tc, cache, class);
	uint32_t length = ch_tc_int(tc, list + tc->word, 0);
	return (struct ch_tc_list){
	    .head = ch_tc_word(tc, list, 0),
	    .length = tc->word == 8 ? length : (uint16_t)length,
	    .object_size = ch_tc_int(tc, list + size_offset(tc), 0),
	};
}

uint32_t ch_tc_thread_cache_bytes(const struct ch_tc *tc, uint64_t cache)
{
	return ch_tc_int(tc, list_at(tc, cache, tc->class_capacity), 0);
}

// Most of the pattern is enough, so that a damaged cache is still noticed.
static bool is_cache(const struct ch_tc *tc, uint64_t cache)
{
	const uint8_t *bytes = ch_memory_bytes(tc->memory, cache, list_at(tc, 0, tc->class_count));
	if (!bytes || cache % tc->word)
		return false;
	unsigned right = 0;
	for (unsigned number = 1; number < tc->class_count; number++)
		right += ch_load(bytes + list_at(tc, 0, number) + size_offset(tc), 4) ==
		         tc->classes[number].size;
	return right > tc->class_count / 2;
}

static void consider(struct ch_tc *tc, struct ch_map *seen, uint64_t cache)
{
	if (!is_cache(tc, cache) || !ch_map_add(seen, cache))
		return;
	CH_PUSH(&tc->thread_caches, cache);
	ch_ranges_add(&tc->records, cache, list_at(tc, cache, tc->class_capacity));
}

static uint64_t tail_word(const struct ch_tc *tc, uint64_t cache, unsigned index)
{
	return ch_tc_word(tc, list_at(tc, cache, tc->class_capacity), index);
}

void ch_tc_follow_thread_caches(struct ch_tc *tc)
{
	CH_AUTO_MAP seen = {0};
	for (struct ch_scan scan = {.memory = tc->memory, .ranges = &tc->data}; ch_scan_next(&scan);)
		consider(tc, &seen, scan.value);
	for (size_t i = 0; i < tc->thread_caches.count; i++)
		for (unsigned index = 0; index < TAIL_WORDS; index++)
			consider(tc, &seen, tail_word(tc, tc->thread_caches.items[i], index));
}

// Caches come from a pool, whose variable has the next free byte of its area, the bytes left, a
// list of caches to use again, and a count of those in use.
static bool is_pool(const struct ch_tc *tc, const struct ch_map *seen, uint64_t pool)
{
	uint64_t next = ch_tc_word(tc, pool, 0), left = ch_tc_word(tc, pool, 1);
	if (left >= CH_TC_AREA || !ch_ranges_contain(&tc->metadata, next))
		return false;
	uint64_t used = CH_TC_AREA - left, lists = list_at(tc, 0, tc->class_capacity);
	for (uint64_t stride = lists + 32; stride <= lists + 256; stride += 32)
		for (uint64_t back = stride; used % stride == 0 && back <= used; back += stride)
			if (ch_map_get(seen, next - back).number)
				return true;
	return false;
}

static bool pool_has_more(const struct ch_tc *tc, const struct ch_map *seen)
{
	for (struct ch_scan scan = {.memory = tc->memory, .ranges = &tc->data}; ch_scan_next(&scan);) {
		if (!is_pool(tc, seen, scan.address))
			continue;
		uint64_t in_use = tc->thread_caches.count, spare = ch_tc_word(tc, scan.address, 2);
		for (size_t steps = 0; spare && steps < tc->thread_caches.count; steps++) {
			in_use -= ch_map_get(seen, spare).number != 0;
			spare = ch_tc_word(tc, spare, 0);
		}
		// A new cache is counted before it is set up. But where memory is missing, so may a cache
		// be.
		bool may_be_new = tc->busy && !tc->walk->lacks_memory;
		return in_use + may_be_new < ch_tc_int(tc, scan.address + 3 * tc->word, 0);
	}
	return false;
}

void ch_tc_complete_thread_caches(struct ch_tc *tc)
{
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (cache, &tc->thread_caches)
		ch_map_add(&seen, *cache);
	unsigned last = tc->class_count - 1;
	for (struct ch_scan scan = {.memory = tc->memory, .ranges = &tc->near_metadata};
	     ch_scan_next(&scan);)
		if ((uint32_t)scan.value == CH_TC_MAX_SMALL)
			consider(tc, &seen, scan.address - size_offset(tc) - list_at(tc, 0, last));

	if (tc->thread_caches.count && !pool_has_more(tc, &seen))
		return;
	ch_walk_report_structure(tc->walk, 0,
	                         "a thread's cache cannot be read, so all small blocks are left out");
	for (unsigned number = 1; number < tc->class_count; number++)
		tc->classes[number].lost = true;
}

// A list's third counter is its limit, which starts at 1 and grows with each fetch up to a batch.
void ch_tc_describe_class_uses(const struct ch_tc *tc)
{
	CH_FOR_EACH (cache, &tc->thread_caches) {
		for (unsigned number = 1; number < tc->class_count; number++) {
			const struct ch_tc_class *class = &tc->classes[number];
			uint16_t limit = ch_tc_int(tc, list_at(tc, *cache, number) + 2 * tc->word, 0);
			if (limit > 1)
				CH_PUSH(
				    &tc->walk->allocator.class_uses,
				    (struct ch_class_use){.cache = *cache,
				                          .size = class->size,
				                          .is_heavy = limit >= CH_MAX(class->batch, HEAVY_LIMIT)});
		}
	}
}
