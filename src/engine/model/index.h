// From an address to the live block that contains it, in constant time.
//
// Two directory levels (1 GiB, then 1 MiB) lead to a bitmap of block starts with a running count
// per 64 bits. Counting the bits up to an address gives the number of the last block that starts
// at or before it. A stretch in which no block starts has a count and no bitmap, so a huge block
// or a huge gap costs nothing.
#pragma once

#include "base/cpu.h"
#include "base/model/heap.h"
#include "base/model/memory.h"
#include "src/engine/model/pieces.h"
#include "src/engine/model/sieve.h"

enum {
	CH_ZONE_SHIFT = 30,
	CH_PAGE_SHIFT = 20,
	CH_ZONE_PAGES = 1024
};

#define CH_FAR UINT32_MAX

struct ch_index_cell {
	uint64_t starts;
	uint32_t before;
} __attribute__((packed, aligned(4)));

struct ch_index_page {
	struct ch_index_cell *cells;
	struct ch_run run; // what the dump has of the mapping with the first block that starts here
	uint32_t before;
};

struct ch_index_zone {
	struct ch_index_page *pages;
	uint32_t before;
};

struct ch_index {
	const struct ch_heap *heap;
	const struct ch_pieces *pieces; // NULL if there are no pools
	const struct ch_blocks *blocks; // theirs, or else the heap's
	const struct ch_memory *memory;
	uint64_t first, reach; // from the lowest block or mapping to just past the highest
	uint64_t low;          // the start of the first zone
	uint64_t zone_count;
	unsigned granule_shift;
	struct ch_index_zone *zones;
	uint64_t *touched; // a bit for each zone that a block or mapping lies in, or ends just before
	struct ch_index_cell *cells;
	const struct ch_allocator *sole_allocator; // NULL when several have blocks
};

// Where an address lies.
struct ch_hit {
	ch_block block; // CH_NO_BLOCK when in none
	uint64_t start, size, offset;
};

// How well a number of bytes explains a block's size.
enum ch_fit {
	CH_FIT_NONE,  // they do not fit in it
	CH_FIT_LOOSE, // the allocator would have given a smaller block
	CH_FIT_RARE,  // it gives this size now and then
	CH_FIT_EXACT,
};

// False if a block lies above the 48 bits that addresses have: the index then leaves it out. The
// mappings, which are in order, have no blocks but are covered too.
bool ch_index_build(const struct ch_heap *heap, const struct ch_memory *memory,
                    const ch_ranges *mappings, unsigned jobs, struct ch_index *index);
// The same for a heap with pools. Slabs are covered where they have no piece.
bool ch_index_build_pieces(const struct ch_heap *heap, const struct ch_pieces *pieces,
                           const struct ch_memory *memory, const ch_ranges *mappings, unsigned jobs,
                           struct ch_index *index);
void ch_index_release(struct ch_index *index);

// The sieve lets through every word that ch_index_covers.
void ch_index_make_sieve(const struct ch_index *index, const struct ch_cpu *cpu, unsigned jobs,
                         struct ch_sieve *sieve);

// A quick test that rules out most values that are not pointers. The bounds alone would not: text
// reads as addresses between the main heap and the mappings.
static inline bool ch_index_covers(const struct ch_index *index, uint64_t address)
{
	uint64_t zone = (address - index->low) >> CH_ZONE_SHIFT;
	return address - index->first < index->reach && index->touched[zone / 64] >> zone % 64 & 1;
}

static inline const struct ch_index_page *ch_index_page(const struct ch_index *index,
                                                        uint64_t address)
{
	uint64_t zone = (address - index->low) >> CH_ZONE_SHIFT;
	const struct ch_index_page *pages = zone < index->zone_count ? index->zones[zone].pages : NULL;
	return pages ? &pages[(address >> CH_PAGE_SHIFT) % CH_ZONE_PAGES] : NULL;
}

static inline uint64_t ch_index_granule(const struct ch_index *index, uint64_t address)
{
	return (address % (1 << CH_PAGE_SHIFT)) >> index->granule_shift;
}

// What a look-up of the address will read, to be prefetched; or NULL.
static inline const struct ch_index_cell *ch_index_cell(const struct ch_index *index,
                                                        uint64_t address)
{
	const struct ch_index_page *page = ch_index_page(index, address);
	return page && page->cells ? &page->cells[ch_index_granule(index, address) / 64] : NULL;
}

// As ch_index_floor, for an address that has this cell.
static inline ch_block ch_cell_floor(const struct ch_index *index, const struct ch_index_cell *cell,
                                     uint64_t address, uint32_t *offset)
{
	const unsigned shift = index->granule_shift;
	uint64_t up_to_here = cell->starts << (~(address >> shift) % 64);
	*offset =
	    up_to_here ? (__builtin_clzll(up_to_here) << shift) + address % (1U << shift) : CH_FAR;
	return cell->before + __builtin_popcountll(up_to_here) - 1;
}

// The first half of a look-up, which reads no per-block column: the last block that starts at or
// before the address, or CH_NO_BLOCK. The offset from that start is CH_FAR unless it is short.
__attribute__((always_inline)) static inline ch_block
ch_index_floor(const struct ch_index *index, uint64_t address, uint32_t *offset)
{
	*offset = CH_FAR;
	const struct ch_index_page *page = ch_index_page(index, address);
	if (!page)
		return ch_index_covers(index, address)
		           ? index->zones[(address - index->low) >> CH_ZONE_SHIFT].before - 1
		           : CH_NO_BLOCK;
	if (!page->cells)
		return page->before - 1;
	return ch_cell_floor(index, &page->cells[ch_index_granule(index, address) / 64], address,
	                     offset);
}

// The second half.
static inline struct ch_hit ch_index_settle(const struct ch_index *index, uint64_t address,
                                            ch_block floor, uint32_t offset)
{
	if (floor != CH_NO_BLOCK) {
		uint64_t start = offset != CH_FAR ? address - offset : index->blocks->address[floor];
		uint64_t size = ch_blocks_size(index->blocks, floor);
		if (address - start < size)
			return (struct ch_hit){floor, start, size, address - start};
	}
	return (struct ch_hit){.block = CH_NO_BLOCK};
}

static inline struct ch_hit ch_index_find(const struct ch_index *index, uint64_t address)
{
	uint32_t offset;
	ch_block floor = ch_index_floor(index, address, &offset);
	return ch_index_settle(index, address, floor, offset);
}

// The block that starts at the address, or CH_NO_BLOCK.
static inline ch_block ch_index_starting_at(const struct ch_index *index, uint64_t address)
{
	uint32_t offset;
	ch_block floor = ch_index_floor(index, address, &offset);
	return offset ? CH_NO_BLOCK : floor;
}

static inline struct ch_hit ch_index_block(const struct ch_index *index, ch_block block)
{
	return (struct ch_hit){block, index->blocks->address[block],
	                       ch_blocks_size(index->blocks, block), 0};
}

// As ch_memory_bytes, and without a search when the bytes are in the heap.
static inline const uint8_t *ch_index_bytes(const struct ch_index *index, uint64_t address,
                                            uint64_t size)
{
	const struct ch_index_page *page = ch_index_page(index, address);
	if (page) {
		uint64_t offset = address - page->run.address;
		if (offset < page->run.size && size <= page->run.size - offset)
			return page->run.bytes + offset;
	}
	return ch_memory_bytes(index->memory, address, size);
}

// The most by which the allocator usually rounds a request up to this block's size.
uint64_t ch_index_slack(const struct ch_index *index, const struct ch_hit *hit);
enum ch_fit ch_index_fit(const struct ch_index *index, const struct ch_hit *hit, uint64_t bytes);

// The address is the start of a block that could have been allocated for these bytes.
static inline bool ch_index_is_block_of(const struct ch_index *index, const struct ch_hit *hit,
                                        uint64_t bytes)
{
	return hit->block != CH_NO_BLOCK && !hit->offset &&
	       ch_index_fit(index, hit, bytes) >= CH_FIT_RARE;
}
