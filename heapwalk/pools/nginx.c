// nginx's pools: a list of malloc blocks of one size, of which the first has a longer header. What
// is too large for them gets a malloc block of its own, and stays a plain block.
#include "heapwalk/pools/walker.h"

// ngx_pool_t
enum {
	USED_END,
	END,
	NEXT,
	SHORT_HEADER = 4, // ngx_pool_data_t ends here
	LARGEST_SMALL = SHORT_HEADER,
	CURRENT,
	LONG_HEADER = 10,
};

enum {
	ALIGNMENT = 16,
	SMALLEST_PAGE = 4096,
};

static bool has_header(const struct ch_pool_block *block, uint64_t words)
{
	return block->address % ALIGNMENT == 0 &&
	       ch_pool_fits(block->words[END] - block->address, block->size) &&
	       block->words[USED_END] >= block->address + words * CH_POOL_WORD &&
	       block->words[USED_END] <= block->words[END];
}

static bool is_first(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	if (block->is_mapping || !has_header(block, LONG_HEADER))
		return false;
	uint64_t room = block->words[END] - block->address - LONG_HEADER * sizeof(uint64_t);
	uint64_t page = CH_MAX(walk->process->page_size, SMALLEST_PAGE);
	return block->words[LARGEST_SMALL] == CH_MIN(room, page - 1) &&
	       (block->words[NEXT] ? block->words[CURRENT] != 0
	                           : block->words[CURRENT] == block->address);
}

static bool list_pool(struct ch_pool_walk *walk, const struct ch_pool_block *first,
                      struct ch_map *seen)
{
	uint32_t pool = ch_pool_add(walk, (struct ch_pool){"nginx", CH_POOL_FREES_ALL, CH_POOL_WORD});
	bool has_current = false;
	struct ch_pool_block block;
	for (uint64_t at = first->address; at; at = block.words[NEXT]) {
		uint64_t header = at == first->address ? LONG_HEADER : SHORT_HEADER;
		if (!ch_pool_block_at(walk, at, &block) || !has_header(&block, header) ||
		    block.words[END] - at != first->words[END] - first->address || !ch_map_add(seen, at))
			return false;
		uint64_t start = at + header * CH_POOL_WORD;
		ch_pool_add_slab(walk, (struct ch_slab){.extent = {at, at + block.size},
		                                        .head = {at, header == LONG_HEADER ? start : at},
		                                        .unlisted = {start, block.words[USED_END]},
		                                        .anchor = first->address,
		                                        .pool = pool});
		has_current |= at == first->words[CURRENT];
	}
	return has_current;
}

static void walk_pools(struct ch_pool_walk *walk)
{
	// A later block may still hold the long header of a pool that lay there before.
	CH_AUTO_MAP later = {0};
	CH_ARRAY(struct ch_pool_block) firsts = {0};
	struct ch_pool_block block;
	for (size_t next = 0; ch_pool_next_block(walk, CH_POOL_SMALLEST_PROBED, &next, &block);) {
		if (has_header(&block, SHORT_HEADER) && block.words[NEXT] != block.address)
			ch_map_add(&later, block.words[NEXT]);
		if (is_first(walk, &block))
			CH_PUSH(&firsts, block);
	}
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (first, &firsts) {
		size_t kept = walk->slabs.count;
		if (!ch_map_get(&later, first->address).number && !list_pool(walk, first, &seen))
			ch_pool_damaged(walk, kept, first->address);
	}
	CH_ARRAY_RELEASE(&firsts);
}

const struct ch_pool_walker ch_pool_nginx = {
    .name = "nginx",
    .modules = {"nginx"},
    .probe = is_first,
    .walk = walk_pools,
};
