// protobuf's Arena, up to release 21. Each thread that uses one has a list of blocks, and the
// oldest block holds the list's record, a SerialArena. Objects fill a block from its start, and the
// nodes that say which need a destructor fill it from its end. The sizes must add up to the
// record's sum.
#include "heapwalk/pools/walker.h"

// SerialArena::Block, and in the oldest the SerialArena after it.
enum {
	BLOCK_OLDER,
	BLOCK_SIZE,
	BLOCK_CLEANUPS, // set once there is a newer block
	BLOCK_WORDS,
	SERIAL_THREAD = BLOCK_WORDS,
	SERIAL_NEWEST,
	SERIAL_ALLOCATED = BLOCK_WORDS + 4,
	SERIAL_USED_END,
	SERIAL_CLEANUPS,
	SERIAL_READ_WORDS,
};

enum {
	BLOCK_HEADER = BLOCK_WORDS * CH_POOL_WORD,
	SERIAL_SIZE = 10 * CH_POOL_WORD,
};

static bool is_oldest(uint64_t address, const uint64_t *words)
{
	uint64_t size = words[BLOCK_SIZE], newest = words[SERIAL_NEWEST];
	uint64_t allocated = words[SERIAL_ALLOCATED];
	return !words[BLOCK_OLDER] && size >= BLOCK_HEADER + SERIAL_SIZE && words[SERIAL_THREAD] &&
	       (newest == address ? allocated == size
	                          : allocated > size && words[BLOCK_CLEANUPS] > address &&
	                                words[BLOCK_CLEANUPS] - address <= size) &&
	       words[SERIAL_USED_END] >= newest + BLOCK_HEADER &&
	       words[SERIAL_USED_END] <= words[SERIAL_CLEANUPS] &&
	       words[SERIAL_CLEANUPS] - newest <= allocated;
}

// Nothing says how much of an older block is in use.
static bool list_blocks(struct ch_pool_walk *walk, uint64_t oldest, const uint64_t *serial,
                        struct ch_map *seen)
{
	uint32_t pool =
	    ch_pool_add(walk, (struct ch_pool){"protobuf Arena", CH_POOL_FREES_ALL, CH_POOL_WORD});
	uint64_t block[BLOCK_WORDS], allocated = 0, last = 0;
	for (uint64_t at = serial[SERIAL_NEWEST]; at; last = at, at = block[BLOCK_OLDER]) {
		if (!ch_pool_read(walk, at, BLOCK_WORDS, block) || !ch_map_add(seen, at))
			return false;
		allocated += block[BLOCK_SIZE];
		uint64_t cleanups = last ? block[BLOCK_CLEANUPS] : serial[SERIAL_CLEANUPS];
		uint64_t end = at + (block[BLOCK_SIZE] & -CH_POOL_WORD);
		struct ch_slab slab = {
		    .unlisted = {at + BLOCK_HEADER, last ? cleanups : serial[SERIAL_USED_END]},
		    .anchor = oldest + BLOCK_HEADER,
		    .pool = pool};
		if (at == oldest) {
			slab.head = (struct ch_range){slab.anchor, slab.anchor + SERIAL_SIZE};
			slab.unlisted.start = CH_MIN(slab.head.end, slab.unlisted.end);
			slab.head.end = slab.unlisted.start;
		}
		if (slab.unlisted.start > slab.unlisted.end || cleanups > end)
			return false;
		// The program may supply the oldest block, from any memory of its own.
		bool is_whole = ch_pool_extent(walk, at, block[BLOCK_SIZE], &slab.extent) &&
		                ch_pool_fits(block[BLOCK_SIZE], slab.extent.end - at);
		if (at == oldest && (!is_whole || ch_ranges_contain(&walk->mappings, at)))
			continue;
		if (!is_whole)
			return false;
		ch_pool_add_slab(walk, slab);
		// They are all that points to what the arena was given to own.
		if (cleanups < end)
			ch_pool_add_object(walk, cleanups, end - cleanups);
	}
	return last == oldest && allocated == serial[SERIAL_ALLOCATED];
}

// The oldest block, if this block is that or the one after it; else 0.
static uint64_t find_oldest(const struct ch_pool_walk *walk, const struct ch_pool_block *block,
                            uint64_t *serial)
{
	uint64_t oldest = block->words[BLOCK_OLDER] ? block->words[BLOCK_OLDER] : block->address;
	bool is_found = !block->is_mapping && ch_pool_fits(block->words[BLOCK_SIZE], block->size) &&
	                ch_pool_read(walk, oldest, SERIAL_READ_WORDS, serial) &&
	                is_oldest(oldest, serial);
	return is_found ? oldest : 0;
}

static void walk_arenas(struct ch_pool_walk *walk)
{
	CH_AUTO_MAP tried = {0};
	CH_AUTO_MAP seen = {0};
	struct ch_pool_block block;
	for (size_t next = 0; ch_pool_next_block(walk, CH_POOL_SMALLEST_PROBED, &next, &block);) {
		uint64_t serial[SERIAL_READ_WORDS], oldest = find_oldest(walk, &block, serial);
		size_t kept = walk->slabs.count;
		if (oldest && ch_map_add(&tried, oldest) && !list_blocks(walk, oldest, serial, &seen))
			ch_pool_damaged(walk, kept, oldest + BLOCK_HEADER);
	}
}

static bool probe(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	uint64_t serial[SERIAL_READ_WORDS], size = block->words[BLOCK_SIZE];
	uint64_t cleanups = block->words[BLOCK_CLEANUPS] - block->address;
	return find_oldest(walk, block, serial) ||
	       (block->words[BLOCK_OLDER] && ch_pool_fits(size, block->size) && cleanups <= size &&
	        cleanups > size / 2);
}

const struct ch_pool_walker ch_pool_protobuf = {
    .name = "protobuf Arena",
    .library = "libprotobuf",
    .probe = probe,
    .walk = walk_arenas,
};
