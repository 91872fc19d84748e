// A table of blocks in flat columns. No two start at one address. Zero-initialised, it is empty.
#pragma once

#include "base/map.h"
#include "base/ranges.h"

typedef uint32_t ch_block;

#define CH_NO_BLOCK UINT32_MAX
#define CH_MAX_BLOCKS (UINT32_MAX / 2)
#define CH_SIZE_IS_HUGE UINT16_MAX

struct ch_tally {
	uint64_t count, bytes;
};

static inline void ch_tally_add(struct ch_tally *sum, struct ch_tally more)
{
	sum->count += more.count;
	sum->bytes += more.bytes;
}

struct ch_blocks {
	uint64_t *address; // what the allocator returned
	uint16_t *size;    // usable bytes; read it through ch_blocks_size
	size_t count, capacity;
	struct ch_map huge_sizes; // by address, for the sizes that do not fit the column
};

void ch_blocks_reserve(struct ch_blocks *blocks, size_t capacity);
void ch_blocks_release(struct ch_blocks *blocks);

static inline void ch_blocks_set(struct ch_blocks *blocks, size_t block, uint64_t address,
                                 uint64_t size)
{
	if (size >= CH_SIZE_IS_HUGE)
		ch_map_at(&blocks->huge_sizes, address)->number = size;
	blocks->address[block] = address;
	blocks->size[block] = size < CH_SIZE_IS_HUGE ? size : CH_SIZE_IS_HUGE;
}

static inline void ch_blocks_add(struct ch_blocks *blocks, uint64_t address, uint64_t size)
{
	if (blocks->count == blocks->capacity)
		ch_blocks_reserve(blocks, 2 * blocks->count + 16);
	ch_blocks_set(blocks, blocks->count++, address, size);
}

static inline uint64_t ch_blocks_size(const struct ch_blocks *blocks, ch_block block)
{
	uint16_t size = blocks->size[block];
	if (__builtin_expect(size == CH_SIZE_IS_HUGE, 0))
		return ch_map_get(&blocks->huge_sizes, blocks->address[block]).number;
	return size;
}

// The block of a sorted table that contains the address, by binary search; or CH_NO_BLOCK.
ch_block ch_blocks_search(const struct ch_blocks *blocks, uint64_t address);
// The first block of a sorted table that ends after the address; or the count.
size_t ch_blocks_after(const struct ch_blocks *blocks, uint64_t address);
// How many blocks of a sorted table start before the address.
size_t ch_blocks_count_before(const struct ch_blocks *blocks, uint64_t address);
// How many bytes of a sorted table's blocks lie in the range.
uint64_t ch_blocks_bytes_in(const struct ch_blocks *blocks, struct ch_range range);
