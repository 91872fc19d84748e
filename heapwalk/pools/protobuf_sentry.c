// protobuf's Arena from release 22. The blocks of the thread that made an arena end in a static,
// empty one, the sentry, and their SerialArena is a member of the arena. Another thread's lies in
// its oldest block. The order of a SerialArena's members changes with most releases, so they are
// looked for around the one that points to the newest block.
#include "heapwalk/pools/walker.h"

// ArenaBlock. Up to release 27, the start of its cleanup nodes lies between these two.
enum {
	BLOCK_OLDER,
	SHORT_HEADER = 2,
	LONG_HEADER,
};

enum {
	REACH = 10, // words to either side
	NEARBY_WORDS = 2 * REACH + 1,
	ARENA_SIZE = 192, // at most; a SerialArena points to the arena
};

struct search {
	struct ch_pool_walk *walk;
	unsigned header;      // in words
	struct ch_map newest; // 1 for a block that no other links to
	struct ch_range span; // of those
	struct ch_map seen;
};

static bool is_sentry(const struct ch_pool_walk *walk, uint64_t address, unsigned header)
{
	uint64_t words[LONG_HEADER];
	return ch_pool_is_static(walk, address) &&
	       walk->symbols->read(walk->symbols->context, address, header * sizeof(*words), words) &&
	       !words[BLOCK_OLDER] && !words[header - 1] &&
	       (header == SHORT_HEADER || words[1] == address);
}

static bool is_block(const struct ch_pool_block *block, unsigned header)
{
	uint64_t size = block->words[header - 1];
	return !block->is_mapping && size >= CH_POOL_SMALLEST_PROBED &&
	       ch_pool_fits(size, block->size) &&
	       (header == SHORT_HEADER || !block->words[1] || block->words[1] - block->address <= size);
}

// The index of the pointer to the free space, which its end follows; or 0.
static size_t find_free_space(const uint64_t *nearby, struct ch_range room, bool has_cleanups)
{
	for (size_t i = 1; i + 1 < NEARBY_WORDS; i++) {
		if (nearby[i] >= room.start && nearby[i] <= nearby[i + 1] &&
		    (has_cleanups ? nearby[i + 1] <= room.end : nearby[i + 1] == room.end))
			return i;
	}
	return 0;
}

// Nothing says how much of an older block is in use.
static bool list_blocks(struct search *search, uint64_t anchor, uint64_t newest,
                        const uint64_t *free_space)
{
	struct ch_pool_walk *walk = search->walk;
	unsigned header = search->header;
	uint32_t pool =
	    ch_pool_add(walk, (struct ch_pool){"protobuf Arena", CH_POOL_FREES_ALL, CH_POOL_WORD});
	struct ch_pool_block block;
	for (uint64_t at = newest; at && !is_sentry(walk, at, header); at = block.words[BLOCK_OLDER]) {
		// The program may supply the oldest block, from any memory of its own.
		if (!ch_pool_block_at(walk, at, &block) || !is_block(&block, header))
			return ch_pool_read(walk, at, header, block.words) && !block.words[BLOCK_OLDER] &&
			       block.words[header - 1];
		uint64_t start = at + header * sizeof(uint64_t);
		uint64_t end = at + (block.words[header - 1] & -CH_POOL_WORD), cleanups = end;
		if (header == LONG_HEADER)
			cleanups = at == newest ? free_space[1] : block.words[1];
		if (!ch_map_add(&search->seen, at) || cleanups < start || cleanups > end)
			return false;
		ch_pool_add_slab(
		    walk, (struct ch_slab){.extent = {at, at + block.size},
		                           .unlisted = {start, at == newest ? free_space[0] : cleanups},
		                           .anchor = anchor,
		                           .pool = pool});
		// They are all that points to what the arena was given to own.
		if (cleanups < end)
			ch_pool_add_object(walk, cleanups, end - cleanups);
	}
	return true;
}

static bool is_member_of_arena(const uint64_t *nearby, uint64_t address)
{
	for (size_t i = 0; i < NEARBY_WORDS; i++) {
		if (nearby[i] < address && address - nearby[i] < ARENA_SIZE)
			return true;
	}
	return false;
}

static bool is_in_oldest_block(const struct search *search, uint64_t address)
{
	const struct ch_blocks *live = search->walk->live;
	ch_block holder = ch_blocks_search(live, address);
	struct ch_pool_block block;
	return holder != CH_NO_BLOCK && address - live->address[holder] < ARENA_SIZE &&
	       ch_pool_block_at(search->walk, live->address[holder], &block) &&
	       is_block(&block, search->header) &&
	       (!block.words[BLOCK_OLDER] ||
	        is_sentry(search->walk, block.words[BLOCK_OLDER], search->header));
}

static void try_record(struct search *search, uint64_t address, uint64_t newest)
{
	struct ch_pool_walk *walk = search->walk;
	uint64_t nearby[NEARBY_WORDS], header[LONG_HEADER];
	if (!ch_pool_read(walk, address - REACH * sizeof(*nearby), NEARBY_WORDS, nearby) ||
	    !ch_pool_read(walk, newest, search->header, header))
		return;
	struct ch_range room = {newest + search->header * sizeof(*header),
	                        newest + (header[search->header - 1] & -CH_POOL_WORD)};
	size_t free_space = find_free_space(nearby, room, search->header == LONG_HEADER);
	if (!free_space ||
	    !(is_member_of_arena(nearby, address) || is_in_oldest_block(search, address)))
		return;
	ch_map_at(&search->newest, newest)->number++;
	size_t kept = walk->slabs.count;
	if (!list_blocks(search, address, newest, nearby + free_space))
		ch_pool_damaged(walk, kept, address);
}

static void search_run(void *context, struct ch_run run)
{
	struct search *search = context;
	for (uint64_t at = 0; at + CH_POOL_WORD <= run.size; at += CH_POOL_WORD) {
		uint64_t value = ch_load(run.bytes + at, CH_POOL_WORD);
		if (ch_range_contains(search->span, value) &&
		    ch_map_get(&search->newest, value).number == 1)
			try_record(search, run.address + at, value);
	}
}

// Only a sentry shows that blocks of so common a shape are protobuf's.
static void walk_form(struct ch_pool_walk *walk, unsigned header)
{
	struct search search = {walk, header, .span = {UINT64_MAX, 0}};
	bool has_sentry = false;
	struct ch_pool_block block;
	for (size_t next = 0; ch_pool_next_block(walk, CH_POOL_SMALLEST_PROBED, &next, &block);) {
		if (!is_block(&block, header))
			continue;
		has_sentry = has_sentry || is_sentry(walk, block.words[BLOCK_OLDER], header);
		ch_map_at(&search.newest, block.address)->number++;
		if (block.words[BLOCK_OLDER] != block.address)
			ch_map_at(&search.newest, block.words[BLOCK_OLDER])->number += 2;
		search.span =
		    (struct ch_range){CH_MIN(search.span.start, block.address), block.address + 1};
	}
	if (has_sentry)
		ch_pool_each_run(walk, search_run, &search);
	ch_map_release(&search.newest);
	ch_map_release(&search.seen);
}

static void walk_arenas(struct ch_pool_walk *walk)
{
	walk_form(walk, SHORT_HEADER);
	walk_form(walk, LONG_HEADER);
}

static bool probe(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	uint64_t older = block->words[BLOCK_OLDER];
	struct ch_pool_block other;
	for (unsigned header = SHORT_HEADER; header <= LONG_HEADER; header++) {
		if (is_block(block, header) &&
		    (is_sentry(walk, older, header) ||
		     (ch_pool_block_at(walk, older, &other) && is_block(&other, header))))
			return true;
	}
	return false;
}

const struct ch_pool_walker ch_pool_protobuf_sentry = {
    .name = "protobuf Arena",
    .library = "libprotobuf",
    .probe = probe,
    .walk = walk_arenas,
};
