// What is known about the copies of one generation of mimalloc in a process, and the steps that
// find it out, in their order.
#pragma once

#include "heapwalk/common/calls_in_flight.h"
#include "heapwalk/common/report.h"
#include "heapwalk/common/search.h"

#include <inttypes.h>

#define CH_MI_LIBRARY "libmimalloc"

enum {
	CH_MI_SLICE = 64 << 10,
	CH_MI_LEAST_SEGMENT = 8 << 20, // every release aligns its segments to at least this
	CH_MI_QUEUES = 75,             // of pages, in a heap
	CH_MI_QUEUE_SIZE = 24,
	CH_MI_CAPACITY = 10, // its offset in a page's record
	CH_MI_PADDING = 8,   // a canary and a length, at the end of each block of a padded build
};

// Offsets in mi_segment_t.
struct ch_mi_segment_layout {
	uint64_t size; // of an ordinary segment
	unsigned commit_mask, commit_bits, used, cookie, slice_count, entries, slices;
};

// Offsets in mi_page_t. 0 for a member that it lacks.
struct ch_mi_page_layout {
	unsigned size, local_free, used, used_size, block_size, block_size_size, start, keys;
	unsigned thread_free; // followed by the heap, the next page and the previous one
};

// One copy of mimalloc: the segments whose cookies have the same secret.
struct ch_mi_build {
	const struct ch_mi_segment_layout *segment; // NULL in mimalloc 3
	const struct ch_mi_page_layout *page;
	uint64_t secret;
	bool is_encoded; // the links of free lists are
	bool is_padded;
};

enum ch_mi_list {
	CH_MI_FREE,
	CH_MI_LOCAL_FREE,
	CH_MI_THREAD_FREE,
	CH_MI_LIST_COUNT,
};

// A run of slices that is cut into slots of one size. A slot holds one block.
struct ch_mi_page {
	struct ch_range extent;
	uint64_t record; // the address of its mi_page_t
	uint64_t start;  // of the first slot
	uint64_t slot_size;
	uint64_t lists[CH_MI_LIST_COUNT];
	uint64_t keys[2];
	uint64_t heap;      // 0 when it is abandoned
	uint64_t first_bit; // its place in `unused`, a multiple of 64
	uint32_t reserved;  // slots that fit
	uint32_t capacity;  // slots that have been put on a list
	uint32_t used;      // those of them that are on neither of the owner's lists
	uint32_t delayed;   // slots on the delayed list of a heap
	uint32_t build, arena;
	bool has_aligned; // some block has started after its slot did
	bool is_unreadable;
};

// In mimalloc 3, some adjacent pages, with no header.
struct ch_mi_segment {
	struct ch_range extent;
	uint64_t header_size;
	size_t first_page, end_page;
	uint32_t build;
	bool is_damaged; // what lies between its pages is not known to be free
	struct ch_stretch stretch;
};

// Offsets in mi_heap_t.
struct ch_mi_heap_layout {
	unsigned queues, delayed, keys, size;
};

struct ch_mi {
	struct ch_walk *walk;
	const struct ch_memory *memory;
	CH_ARRAY(uint64_t) main_heaps;
	ch_ranges arenas; // normalized
	ch_ranges code;   // libraries that hold nothing but mimalloc; normalized
	CH_ARRAY(struct ch_mi_build) builds;
	CH_ARRAY(struct ch_mi_segment) segments; // those in use; by address, and disjoint
	ch_ranges retired;                       // segments that hold no page; normalized
	CH_ARRAY(struct ch_mi_page) pages;       // by address, and disjoint
	uint64_t *unused;                        // a bit for each slot, set when it is on a list
	bool has_pages;                          // some main heap does, whether or not they can be read
	struct ch_calls calls;

	// Only in mimalloc 3.
	bool has_page_map;     // one that is empty, or whose pages can be read
	struct ch_map records; // the address of each page's
	ch_ranges tables;      // slices that hold its own data; normalized
	CH_ARRAY(uint64_t) subprocesses;
};

// segments.c
void ch_mi_find_segments(struct ch_mi *mi);
// v3/copies.c
void ch_mi3_find_pages(struct ch_mi *mi);
// v3/own_blocks.c. `first` is the block's first word.
bool ch_mi3_is_own_block(const struct ch_mi *mi, uint64_t address, uint64_t first, uint64_t size);
// statics.c. Also names the copies that cannot be walked, which `third` does not account for.
void ch_mi_find_statics(struct ch_mi *mi, const struct ch_mi *third);
// pages.c. The first is false unless the record describes slots that fit the extent.
bool ch_mi_add_page(struct ch_mi *mi, uint32_t build, uint64_t record, struct ch_range extent);
void ch_mi_settle_pages(struct ch_mi *mi);
// heaps.c
void ch_mi_read_heaps(struct ch_mi *mi);
// blocks.c
void ch_mi_list_blocks(struct ch_mi *mi);
// aligned.c
void ch_mi_place_aligned_blocks(struct ch_mi *mi);
// calls_in_flight.c
void ch_mi_find_calls(struct ch_mi *mi);
extern const struct ch_call_rules ch_mi_call_rules;

// True if a heap's table of page queues lies here, with entries of this size.
bool ch_mi_is_queue_table(const struct ch_mi *mi, uint64_t address, unsigned entry_size);
// False unless a heap that belongs to a thread lies here.
bool ch_mi_is_heap(const struct ch_mi *mi, uint64_t address, struct ch_mi_heap_layout *ret);
// What contains the address, or NULL.
struct ch_mi_page *ch_mi_page_at(const struct ch_mi *mi, uint64_t address);
const struct ch_mi_segment *ch_mi_segment_at(const struct ch_mi *mi, uint64_t address);
// Whether the record of one of mimalloc 3's pages lies here.
bool ch_mi_is_record(const struct ch_mi *mi, uint64_t address);
// The bytes of a range that the dump shows never to have been touched, or to have been given back.
uint64_t ch_mi_untouched(const struct ch_mi *mi, struct ch_range range);

// All ones for bytes that the dump lacks: no address, count or size has that value, so the check
// that follows fails.
static inline uint64_t ch_mi_load(const struct ch_mi *mi, uint64_t address, unsigned size)
{
	uint64_t value = 0;
	return ch_memory_read(mi->memory, address, size, &value) ? value : UINT64_MAX;
}

static inline uint64_t ch_mi_word(const struct ch_mi *mi, uint64_t address)
{
	return ch_mi_load(mi, address, 8);
}

// False unless one of the page's first `count` slots starts at the address.
static inline bool ch_mi_slot(const struct ch_mi_page *page, uint64_t address, uint32_t count,
                              uint32_t *slot)
{
	uint64_t offset = address - page->start;
	if (offset >= count * page->slot_size)
		return false;
	*slot = offset / page->slot_size;
	return offset % page->slot_size == 0;
}

// False if the slot was marked already.
static inline bool ch_mi_mark(const struct ch_mi *mi, const struct ch_mi_page *page, uint32_t slot)
{
	uint64_t *word = &mi->unused[(page->first_bit + slot) / 64], before = *word;
	*word |= (uint64_t)1 << slot % 64;
	return *word != before;
}

// An encoded list ends with the address of its keeper, a page or a heap.
static inline uint64_t ch_mi_decode(uint64_t link, const uint64_t keys[2], uint64_t keeper)
{
	link -= keys[0];
	link = (link >> keys[0] % 64 | link << -keys[0] % 64) ^ keys[1];
	return link == keeper ? 0 : link;
}
