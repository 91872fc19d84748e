#include "heapwalk/jemalloc/state.h"

const struct ch_je_extent *ch_je_extent_at(const struct ch_je *je, uint64_t address)
{
	return CH_ITEM_AT(&je->extents, address);
}

bool ch_je_block_around(const struct ch_je *je, uint64_t address, struct ch_je_block *block)
{
	const struct ch_je_extent *extent = ch_je_extent_at(je, address);
	if (!extent || !extent->blocks)
		return false;
	*block = (struct ch_je_block){.extent = extent};
	if (extent->kind == CH_JE_SLAB)
		block->index = (address - extent->start) / je->class_size[extent->class];
	return block->index < extent->blocks;
}

// A small block that the profiler sampled has a large extent, but keeps its class.
uint64_t ch_je_block_size(const struct ch_je *je, const struct ch_je_extent *extent)
{
	uint64_t size = je->class_size[extent->class], room = extent->end - extent->start;
	if (extent->class >= je->small_classes)
		size = CH_MIN(size, room - je->large_pad);
	return CH_MIN(size, room - extent->offset);
}

struct ch_range ch_je_block_range(const struct ch_je *je, struct ch_je_block block)
{
	uint64_t size = ch_je_block_size(je, block.extent);
	uint64_t start = block.extent->start + block.extent->offset + block.index * size;
	return (struct ch_range){start, start + size};
}

bool ch_je_mark_internal(struct ch_je *je, uint64_t address)
{
	struct ch_je_block block;
	if (!ch_je_block_around(je, address, &block) || ch_je_is_free(block))
		return false;
	struct ch_je_marks *marks = ch_je_marks_of(je, block);
	if ((marks->cached | marks->internal) & ch_je_bit(block))
		return false;
	marks->internal |= ch_je_bit(block);
	return true;
}
