// PostgreSQL's AllocSet. Chunks of powers of two fill its blocks, and the free ones are on a list
// for each size. A larger chunk has a block of its own.
#include "heapwalk/pools/postgres.h"

// AllocSetContext
enum {
	SET_BLOCKS = CH_CONTEXT_OWN_MEMBERS,
	SET_FREE_LISTS,
	FREE_LISTS = 11,
	WIDE_RECORD = 224,   // up to PostgreSQL 16
	NARROW_RECORD = 200, // later, with sizes of 32 bits
};

// AllocBlockData
enum {
	BLOCK_SET,
	BLOCK_PREVIOUS,
	BLOCK_NEXT,
	BLOCK_USED_END,
	BLOCK_END,
	BLOCK_WORDS,
};

enum {
	BLOCK_HEADER = BLOCK_WORDS * CH_POOL_WORD,
	SMALLEST_CHUNK = 8,
	SET_METHOD = 3,
};

struct set {
	struct ch_context *context;
	unsigned method_bits;
	struct ch_map free; // the size of each chunk on a free list
	uint64_t free_met;
};

uint64_t ch_context_set_keeper(const struct ch_pool_walk *walk, uint64_t address)
{
	static const uint64_t offsets[] = {NARROW_RECORD, WIDE_RECORD};
	for (size_t i = 0; i < CH_LENGTH(offsets); i++) {
		uint64_t keeper = address + offsets[i], block[BLOCK_WORDS];
		if (ch_pool_read(walk, keeper, BLOCK_WORDS, block) && block[BLOCK_SET] == address &&
		    block[BLOCK_USED_END] >= keeper + BLOCK_HEADER &&
		    block[BLOCK_USED_END] <= block[BLOCK_END])
			return keeper;
	}
	return 0;
}

// In either form of header, the link is a free chunk's second word.
static bool read_free_lists(struct set *set)
{
	for (unsigned i = 0; i < FREE_LISTS; i++) {
		for (uint64_t chunk = set->context->words[SET_FREE_LISTS + i]; chunk;) {
			union ch_value *size = ch_map_at(&set->free, chunk);
			if (size->number || !ch_pool_read(set->context->walk, chunk + CH_POOL_WORD, 1, &chunk))
				return false;
			size->number = SMALLEST_CHUNK << i;
		}
	}
	return true;
}

// Up to PostgreSQL 15, a header is the size and then the set.
static bool read_chunk(const struct set *set, uint64_t block, uint64_t at, uint64_t end,
                       bool is_free, struct ch_range *object)
{
	uint64_t header[2];
	if (end - at < sizeof(header) || !ch_pool_read(set->context->walk, at, 2, header))
		return false;
	uint64_t start = at + sizeof(header), size = header[0];
	if (size % CH_POOL_WORD) {
		struct ch_context_chunk chunk = ch_context_decode(header[0], set->method_bits);
		if (chunk.method != SET_METHOD ||
		    (chunk.has_own_block ? at != block + BLOCK_HEADER
		                         : chunk.value >= FREE_LISTS || chunk.offset != at - block))
			return false;
		start = at + CH_POOL_WORD;
		size = chunk.has_own_block ? end - start : (uint64_t)SMALLEST_CHUNK << chunk.value;
	} else if (!is_free && header[1] != set->context->extent.start) {
		return false;
	}
	*object = (struct ch_range){start, start + size};
	return size && size <= end - start;
}

static bool list_block(struct set *set, uint64_t address, const uint64_t *block)
{
	uint64_t end = block[BLOCK_USED_END];
	if (block[BLOCK_SET] != set->context->extent.start || end < address + BLOCK_HEADER ||
	    end > block[BLOCK_END] ||
	    !ch_context_add_block(set->context, address, block[BLOCK_END], (struct ch_range){0}))
		return false;
	struct ch_range object;
	for (uint64_t at = address + BLOCK_HEADER; at < end; at = object.end) {
		uint64_t free_size = ch_map_get(&set->free, at).number;
		if (!read_chunk(set, address, at, end, free_size, &object) ||
		    (free_size && free_size != object.end - object.start))
			return false;
		if (free_size)
			set->free_met++;
		else
			ch_pool_add_object(set->context->walk, object.start, object.end - object.start);
	}
	return true;
}

// It ends, since a block has only one link back.
static bool list_blocks(struct set *set)
{
	uint64_t block[BLOCK_WORDS], previous = 0;
	for (uint64_t at = set->context->words[SET_BLOCKS]; at; previous = at, at = block[BLOCK_NEXT]) {
		if (!ch_pool_read(set->context->walk, at, BLOCK_WORDS, block) ||
		    block[BLOCK_PREVIOUS] != previous || !list_block(set, at, block))
			return false;
	}
	return set->free_met == set->free.count;
}

enum ch_context_state ch_context_list_set(struct ch_context *context)
{
	uint64_t keeper = ch_context_set_keeper(context->walk, context->extent.start);
	if (!ch_range_contains(context->extent, keeper))
		return CH_CONTEXT_OTHER_KIND;
	ch_context_start(context, 0);
	struct set set = {context,
	                  .method_bits = keeper - context->extent.start == WIDE_RECORD ? 3 : 4};
	bool is_sound = read_free_lists(&set) && list_blocks(&set);
	ch_map_release(&set.free);
	return is_sound ? CH_CONTEXT_LISTED : CH_CONTEXT_DAMAGED;
}
