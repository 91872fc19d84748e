// Each thread keeps some free slots of each class. The allocator links the statistics of all these
// caches, which follow their arrays of classes, after those of the secondary allocator.
#include "heapwalk/scudo/state.h"

enum {
	LIST_REACH = 512,       // before the table of regions
	SECONDARY_REACH = 8192, // after it
	STATS_SIZE = 40,
	PREVIOUS = 8,
	CLASS_SIZE = 8, // in a class's entry, after its count and its limit
	SLOTS = 16,
	MOST_ENTRY = 1024,
	MOST_CACHES = 1 << 20,
};

// The list is its length, its first item and its last.
void ch_scudo_find_statistics(struct ch_scudo *scudo)
{
	for (uint64_t at = scudo->table - 24; scudo->table - at < LIST_REACH; at -= 8) {
		uint64_t length = ch_scudo_word(scudo, at), first = ch_scudo_word(scudo, at + 8);
		if (length && length <= MOST_CACHES && first - scudo->self.end < SECONDARY_REACH &&
		    !ch_scudo_word(scudo, first + PREVIOUS)) {
			scudo->stats_list = at;
			scudo->secondary_stats = first;
			scudo->self = (struct ch_range){at, first + STATS_SIZE};
			return;
		}
	}
}

// 0 for a cache that has not been used.
static uint64_t entry_size(const struct ch_scudo *scudo, uint64_t stats)
{
	for (uint64_t size = SLOTS + 16; size <= MOST_ENTRY; size += 8) {
		unsigned back = 1;
		while (back <= 8 && ch_scudo_word(scudo, stats - back * size + CLASS_SIZE) ==
		                        ch_scudo_class_size(CH_SCUDO_CLASSES - back))
			back++;
		if (back > 8)
			return size;
	}
	return 0;
}

// A slot is stored as its address, or as its offset in the region.
static bool read_class(struct ch_scudo *scudo, struct ch_scudo_region *region, uint64_t entry,
                       uint64_t size)
{
	uint64_t count = ch_scudo_word(scudo, entry) & 0xffff;
	if (SLOTS + 8 * count > size)
		return false;
	for (uint64_t i = 0; i < count && region->carved; i++) {
		uint64_t slot = ch_scudo_word(scudo, entry + SLOTS + 8 * i);
		uint64_t offset = slot < region->carved ? slot : slot - region->start;
		if (offset >= region->carved || offset % region->slot_size)
			return false;
		CH_PUSH(&region->cached, region->start + offset);
	}
	return true;
}

static void read_cache(struct ch_scudo *scudo, uint64_t stats)
{
	uint64_t size = entry_size(scudo, stats), start = stats - CH_SCUDO_CLASSES * size;
	scudo->cache_count++;
	if (ch_range_contains(scudo->variables, stats) && stats > scudo->table) {
		scudo->self.end = CH_MAX(scudo->self.end, stats + STATS_SIZE);
	} else {
		ch_ranges_add(&scudo->walk->allocator.managed, start, stats + STATS_SIZE);
		scudo->walk->allocator.overhead += stats + STATS_SIZE - start;
	}
	for (unsigned class_id = 1; size && class_id < CH_SCUDO_CLASSES; class_id++) {
		struct ch_scudo_region *region = &scudo->regions[class_id];
		if (read_class(scudo, region, start + class_id * size, size))
			continue;
		region->is_unsure = true;
		if (!ch_calls_excuse(&scudo->calls, start, stats - start))
			ch_walk_report_structure(scudo->walk, start + class_id * size,
			                         "a thread's cache of %" PRIu64 "-byte slots, at %#" PRIx64
			                         ", holds what is no such slot; no block is left out",
			                         region->slot_size, start + class_id * size);
	}
}

static int by_value(const void *left, const void *right)
{
	return CH_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void ch_scudo_read_caches(struct ch_scudo *scudo)
{
	uint64_t list = scudo->stats_list, last = scudo->secondary_stats;
	if (!list)
		return;
	CH_AUTO_MAP seen = {0};
	uint64_t stats = ch_scudo_word(scudo, last);
	for (; stats && stats != UINT64_MAX; stats = ch_scudo_word(scudo, stats)) {
		if (ch_scudo_word(scudo, stats + PREVIOUS) != last || seen.count == MOST_CACHES ||
		    !ch_map_add(&seen, stats))
			break;
		read_cache(scudo, stats);
		last = stats;
	}
	// The child of a fork may give the stack of a lost thread, and so its cache, to a new thread.
	// So a broken list is no finding. It costs no block, and only the counts go unchecked.
	scudo->has_all_caches = !stats && scudo->cache_count + 1 == ch_scudo_word(scudo, list);
	for (unsigned class_id = 1; class_id < CH_SCUDO_CLASSES; class_id++)
		CH_SORT(&scudo->regions[class_id].cached, by_value);
}
