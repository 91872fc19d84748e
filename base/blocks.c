#include "base/blocks.h"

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

ch_block ch_blocks_search(const struct ch_blocks *blocks, uint64_t address)
{
	size_t low = 0, high = blocks->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (blocks->address[middle] <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - blocks->address[low - 1] >= ch_blocks_size(blocks, low - 1))
		return CH_NO_BLOCK;
	return low - 1;
}
