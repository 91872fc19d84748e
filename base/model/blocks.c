#include "base/model/blocks.h"

#include "base/alloc.h"

void ch_blocks_reserve(struct ch_blocks *blocks, size_t capacity)
{
	if (capacity <= blocks->capacity)
		return;
	if (blocks->capacity) {
		blocks->address = ch_realloc(blocks->address, capacity, sizeof(*blocks->address));
		blocks->size = ch_realloc(blocks->size, capacity, sizeof(*blocks->size));
	} else {
		blocks->address = ch_alloc_column(capacity, sizeof(*blocks->address));
		blocks->size = ch_alloc_column(capacity, sizeof(*blocks->size));
	}
	blocks->capacity = capacity;
}

void ch_blocks_release(struct ch_blocks *blocks)
{
	free(blocks->address);
	free(blocks->size);
	ch_map_release(&blocks->huge_sizes);
	*blocks = (struct ch_blocks){0};
}

size_t ch_blocks_count_before(const struct ch_blocks *blocks, uint64_t address)
{
	size_t low = 0;
	for (size_t high = blocks->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (blocks->address[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t ch_blocks_after(const struct ch_blocks *blocks, uint64_t address)
{
	size_t low = 0;
	for (size_t high = blocks->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (blocks->address[middle] + ch_blocks_size(blocks, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

ch_block ch_blocks_search(const struct ch_blocks *blocks, uint64_t address)
{
	size_t block = ch_blocks_after(blocks, address);
	return block < blocks->count && blocks->address[block] <= address ? block : CH_NO_BLOCK;
}

uint64_t ch_blocks_bytes_in(const struct ch_blocks *blocks, struct ch_range range)
{
	uint64_t bytes = 0;
	for (size_t i = ch_blocks_after(blocks, range.start);
	     i < blocks->count && blocks->address[i] < range.end; i++)
		bytes += CH_MIN(blocks->address[i] + ch_blocks_size(blocks, i), range.end) -
		         CH_MAX(blocks->address[i], range.start);
	return bytes;
}
