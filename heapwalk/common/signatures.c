#include "heapwalk/common/signatures.h"

enum {
	PAGE = 4096,
	MUSL_BINS = 64,
};

// All ones for what the dump lacks.
static uint64_t load(const struct ch_memory *memory, uint64_t address, unsigned size)
{
	uint64_t value = 0;
	return ch_memory_read(memory, address, size, &value) ? value : UINT64_MAX;
}

// Before musl 1.2.1. A bitmap of the bins that hold chunks, and then for each a lock and a ring.
bool ch_is_musl_bins(const struct ch_memory *memory, struct ch_run at)
{
	uint64_t word = memory->word_size, stride = 8 + 2 * word, bitmap = ch_load(at.bytes, 8);
	if (at.size < 8 + MUSL_BINS * stride)
		return false;
	for (uint64_t i = 0; i < MUSL_BINS; i++) {
		const uint8_t *bin = at.bytes + 8 + i * stride;
		uint64_t self = at.address + 16 + i * stride - 2 * word;
		uint64_t head = ch_load(bin + 8, word), tail = ch_load(bin + 8 + word, word);
		uint64_t lock = ch_load(bin, 4);
		if (lock > 1)
			return false;
		// A table of empty list heads has the same rings, and any word before it for a bitmap.
		bool is_sound = bitmap >> i & 1
		                    ? head && head != self && load(memory, head + 3 * word, word) == self &&
		                          load(memory, tail + 2 * word, word) == self
		                    : head == tail && (!head || head == self);
		if (!is_sound && (!lock || i == (uint64_t)__builtin_ctzll(bitmap)))
			return false;
	}
	return true;
}

static bool is_anonymous_data(const struct ch_segment *mapping)
{
	return mapping && mapping->access & CH_WRITE && !mapping->path;
}

// A region is reserved whole, and its size is a power of two. Blocks are mapped from its start, and
// the array of the free ones from the start of its last eighth. Records of the blocks may grow
// down from there.
static bool is_region(const struct ch_memory *memory, const struct ch_segment *blocks)
{
	const struct ch_segment *before = blocks - 1, *reserve = blocks + 1;
	if (before->access || before->end != blocks->start || !is_anonymous_data(blocks) ||
	    reserve->access || reserve->start != blocks->end)
		return false;
	for (unsigned shift = 27; shift <= 37; shift++) {
		uint64_t eighth = (uint64_t)1 << shift, array = blocks->start + 7 * eighth;
		const struct ch_segment *mapping = ch_memory_segment(memory, array);
		if (is_anonymous_data(mapping) && mapping->start == reserve->end &&
		    mapping->end - mapping->start < eighth / 8)
			return true;
	}
	return false;
}

uint64_t ch_find_sanitizer_region(const struct ch_memory *memory)
{
	uint64_t first = 0;
	for (size_t i = 1; i + 1 < memory->segments.count; i++) {
		if (!is_region(memory, &memory->segments.items[i]))
			continue;
		if (first)
			return first;
		first = memory->segments.items[i].start;
	}
	return 0;
}
