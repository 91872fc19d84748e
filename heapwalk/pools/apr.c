// The pools of the Apache Portable Runtime. A pool is a ring of nodes, which come from malloc or
// from mmap, and its record lies in the first. A pool that was destroyed keeps that record, so a
// live one is told by its parent's list of children.
#include "heapwalk/pools/walker.h"

// apr_memnode_t
enum {
	NODE_NEXT,
	NODE_BACK, // the address of the link that leads here
	NODE_INDEX,
	NODE_USED_END,
	NODE_END,
	NODE_WORDS,
};

// apr_pool_t
enum {
	POOL_PARENT,
	POOL_BACK = 3,
	POOL_ALLOCATOR = 6,
	POOL_TAG = 10,
	POOL_ACTIVE,
	POOL_NODE,
	POOL_RECORD_END,
	POOL_WORDS,
};

// apr_allocator_t
enum {
	ALLOCATOR_LAST_LIST,
	ALLOCATOR_LISTS = 5,
	FREE_LISTS = 20,
	ALLOCATOR_WORDS = ALLOCATOR_LISTS + FREE_LISTS,
};

enum {
	BOUNDARY = 4096,
	SMALLEST_NODE = 8192,
	NODE_HEADER = NODE_WORDS * CH_POOL_WORD,
	LARGEST_RECORD = 256,
};

static bool is_node(uint64_t address, const uint64_t *node)
{
	uint64_t size = node[NODE_END] - address, units = ch_low_half(node[NODE_INDEX]) + 1ull;
	// A mapped node is counted in pages, whatever their size.
	uint64_t unit = size / units;
	return size >= SMALLEST_NODE && size % units == 0 &&
	       (unit == BOUNDARY || unit == 4 * BOUNDARY || unit == 16 * BOUNDARY) &&
	       node[NODE_USED_END] >= address + NODE_HEADER && node[NODE_USED_END] <= node[NODE_END];
}

static bool read_node(const struct ch_pool_walk *walk, uint64_t address, uint64_t *node,
                      struct ch_range *extent)
{
	return ch_pool_read(walk, address, NODE_WORDS, node) && is_node(address, node) &&
	       ch_pool_extent(walk, address, node[NODE_END] - address, extent);
}

static bool read_pool(const struct ch_pool_walk *walk, uint64_t node, uint64_t *pool)
{
	uint64_t address = node + NODE_HEADER, link;
	if (!ch_pool_read(walk, address, POOL_WORDS, pool) || pool[POOL_NODE] != node)
		return false;
	uint64_t size = pool[POOL_RECORD_END] - address;
	if (size < POOL_WORDS * sizeof(*pool) || size > LARGEST_RECORD)
		return false;
	if (!pool[POOL_PARENT])
		return !pool[POOL_BACK];
	return ch_pool_read(walk, pool[POOL_BACK], 1, &link) && link == address;
}

static bool list_ring(struct ch_pool_walk *walk, uint64_t first, const uint64_t *pool,
                      struct ch_map *seen)
{
	const char *tag = ch_pool_constant_text(walk, pool[POOL_TAG]);
	CH_AUTO_FREE char *name = ch_format("APR%s%s", tag ? " " : "", tag ? tag : "");
	uint32_t number = ch_pool_add(walk, (struct ch_pool){name, CH_POOL_FREES_ALL, CH_POOL_WORD});
	bool has_active = false;
	uint64_t address = first, previous = 0, node[NODE_WORDS];
	do {
		struct ch_slab slab = {.anchor = first + NODE_HEADER, .pool = number};
		if (!read_node(walk, address, node, &slab.extent) || !ch_map_add(seen, address) ||
		    (previous && node[NODE_BACK] != previous))
			return false;
		slab.unlisted = (struct ch_range){address + NODE_HEADER, node[NODE_USED_END]};
		if (!previous) {
			slab.head = (struct ch_range){slab.anchor, pool[POOL_RECORD_END]};
			slab.unlisted.start = slab.head.end;
		}
		if (slab.unlisted.start > slab.unlisted.end)
			return false;
		ch_pool_add_slab(walk, slab);
		has_active |= address == pool[POOL_ACTIVE];
		previous = address;
		address = node[NODE_NEXT];
	} while (address != first);
	return has_active;
}

static bool list_free_nodes(struct ch_pool_walk *walk, uint64_t address, struct ch_map *seen)
{
	uint64_t allocator[ALLOCATOR_WORDS], node[NODE_WORDS];
	if (!ch_pool_read(walk, address, ALLOCATOR_WORDS, allocator) ||
	    allocator[ALLOCATOR_LAST_LIST] >= FREE_LISTS)
		return false;
	for (unsigned i = 0; i < FREE_LISTS; i++) {
		for (uint64_t at = allocator[ALLOCATOR_LISTS + i]; at; at = node[NODE_NEXT]) {
			struct ch_slab slab = {.anchor = address};
			// The first list is for the nodes that are too large for the others.
			if (!read_node(walk, at, node, &slab.extent) || !ch_map_add(seen, at) ||
			    (i && ch_low_half(node[NODE_INDEX]) != i))
				return false;
			slab.pool = ch_pool_add(
			    walk, (struct ch_pool){"APR (free nodes)", CH_POOL_FREES_ALL, CH_POOL_WORD});
			ch_pool_add_slab(walk, slab);
		}
	}
	return true;
}

static void try_node(struct ch_pool_walk *walk, uint64_t address, struct ch_map *seen)
{
	uint64_t pool[POOL_WORDS];
	if (ch_map_get(seen, address).number || !read_pool(walk, address, pool))
		return;
	size_t kept = walk->slabs.count;
	if (!list_ring(walk, address, pool, seen))
		ch_pool_damaged(walk, kept, address + NODE_HEADER);
	kept = walk->slabs.count;
	if (ch_map_add(seen, pool[POOL_ALLOCATOR]) &&
	    !list_free_nodes(walk, pool[POOL_ALLOCATOR], seen))
		ch_pool_damaged(walk, kept, pool[POOL_ALLOCATOR]);
}

static void walk_nodes(struct ch_pool_walk *walk)
{
	CH_AUTO_MAP seen = {0};
	struct ch_pool_block block;
	for (size_t next = 0; ch_pool_next_block(walk, SMALLEST_NODE, &next, &block);)
		try_node(walk, block.address, &seen);
	CH_FOR_EACH (mapping, &walk->mappings) {
		struct ch_range rest = *mapping;
		for (struct ch_run run; ch_memory_next_run(walk->memory, &rest, &run);) {
			for (uint64_t at = -run.address % BOUNDARY; at < run.size; at += BOUNDARY)
				try_node(walk, run.address + at, &seen);
		}
	}
}

static bool probe(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	(void)walk;
	return block->size >= SMALLEST_NODE && is_node(block->address, block->words);
}

const struct ch_pool_walker ch_pool_apr = {
    .name = "APR",
    .modules = {"libapr-"},
    .probe = probe,
    .walk = walk_nodes,
};
