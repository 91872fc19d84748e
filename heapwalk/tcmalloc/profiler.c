// The profiler has an allocator of its own, LowLevelAlloc, which tiles whole mapped pages with
// pieces. Each has a header: its size, and a constant XORed with the header's address.
#include "heapwalk/tcmalloc/profiler.h"

enum {
	PAGE = 4096,
	HEADER_WORDS = 4,
	IN_USE = 0x4c833e95, // a free piece has its complement
};

// The size of the piece at the address, or 0.
static uint64_t piece_size(const struct ch_tc *tc, uint64_t address)
{
	uint64_t mark = ch_tc_word(tc, address, 1) ^ address, size = ch_tc_word(tc, address, 0);
	if (mark != IN_USE && (mark ^ UINT64_MAX >> (64 - 8 * tc->word)) != IN_USE)
		return 0;
	return size % ((uint64_t)HEADER_WORDS * tc->word) == 0 ? size : 0;
}

// Returns where the pieces that start at the address end.
static uint64_t skip_pieces(const struct ch_tc *tc, uint64_t address, uint64_t limit)
{
	for (uint64_t size;
	     address < limit && (size = piece_size(tc, address)) && size <= limit - address;)
		address += size;
	return address;
}

static void search(const struct ch_tc *tc, struct ch_range gap, ch_ranges *found)
{
	uint64_t done = 0, limit = gap.end;
	for (struct ch_run run; ch_memory_next_run(tc->memory, &gap, &run);) {
		for (uint64_t at = -run.address % PAGE; at < run.size; at += PAGE) {
			uint64_t start = run.address + at;
			if (start >= done && (done = skip_pieces(tc, start, limit)) > start)
				ch_ranges_add(found, start, done);
		}
	}
}

void ch_tc_claim_profiler(struct ch_tc *tc)
{
	struct ch_allocator *allocator = &tc->walk->allocator;
	ch_ranges rest = {0}, known = {0}, found = {0};
	CH_FOR_EACH (segment, &tc->memory->segments) {
		if (!segment->path && segment->access & CH_WRITE)
			ch_ranges_add(&rest, segment->start, segment->end);
	}
	ch_ranges_normalize(&allocator->managed);
	const ch_ranges *claims[] = {&tc->taken, &allocator->managed};
	for (size_t i = 0; i < CH_LENGTH(claims); i++) {
		CH_FOR_EACH (range, claims[i])
			CH_PUSH(&known, *range);
	}
	ch_ranges_normalize(&known);
	ch_ranges_normalize(&rest);
	CH_FOR_EACH (range, &rest) {
		for (struct ch_range gap; ch_ranges_next_gap(&known, range, &gap);)
			search(tc, gap, &found);
	}
	CH_FOR_EACH (range, &found) {
		CH_PUSH(&allocator->managed, *range);
		allocator->overhead += range->end - range->start;
	}
	CH_ARRAY_RELEASE(&rest);
	CH_ARRAY_RELEASE(&known);
	CH_ARRAY_RELEASE(&found);
}
