// What is known about one copy of jemalloc, and the steps that find it out. Offsets are those of a
// 64-bit build.
#pragma once

#include "heapwalk/common/calls_in_flight.h"
#include "heapwalk/common/report.h"
#include "heapwalk/common/search.h"

#include <inttypes.h>

#define CH_JE_LIBRARY "libjemalloc"

enum {
	CH_JE_MAX_CLASSES = 256,
	CH_JE_CACHE_LINE = 64, // every table and record starts on one
	CH_JE_HUGE_PAGE = 2 << 20,

	// The record of an extent: edata_t, or extent_t before 5.3.
	CH_JE_RECORD_ADDRESS = 8,
	CH_JE_RECORD_SIZE = 16,
	CH_JE_RECORD_BITMAP = 64,
	CH_JE_RECORD_BYTES = 128, // more, with larger pages
	CH_JE_ARENA_MASK = 0xfff,
	CH_JE_SLAB_BIT = 1 << 12,
	CH_JE_COMMITTED_BIT = 1 << 13,
	CH_JE_HUGE_PAGE_BIT = 1 << 14, // from 5.3: the huge page allocator owns it
	CH_JE_GUARDED_BIT = 1 << 16,   // from 5.3: it has guard pages

	CH_JE_BIN_BYTES = 24, // cache_bin_t
};

// How a build packs a record's first word, and so which generation it is.
struct ch_je_format {
	bool is_5_3;
	unsigned state_shift, state_mask, class_shift;
	unsigned class_count;
};

// Memory that jemalloc took for its own structures: a base_block_t.
struct ch_je_base {
	struct ch_range range;
	uint64_t used_end;
	uint64_t oldest; // the first block of the same arena
	struct ch_je_format format;
	bool is_ours;    // it holds structures of the copy that is being walked
	bool is_claimed; // or of any copy so far
};

typedef CH_ARRAY(struct ch_je_base) ch_je_bases;

// The radix tree from pages to records.
struct ch_je_tree {
	uint64_t root;
	unsigned page_shift;
	unsigned levels, bits[3];
	unsigned entry_size; // of a leaf: 8 when the size class shares the pointer's word, else 16
};

enum ch_je_kind {
	CH_JE_SLAB,
	CH_JE_LARGE,
	CH_JE_DIRTY,
	CH_JE_RETURNED,
};

struct ch_je_extent {
	uint64_t start, end;
	uint64_t record;
	const uint8_t *bitmap; // a slab's; a set bit is a free block
	uint64_t first_word;   // its place in the marks
	uint16_t offset;       // from the start to a large block
	uint16_t blocks, free_blocks;
	uint16_t arena;
	uint8_t kind, class;
};

// A block that its extent counts as handed out may yet not be the program's.
struct ch_je_marks {
	uint64_t cached, internal;
};

struct ch_je_block {
	const struct ch_je_extent *extent;
	uint64_t index;
};

// A tcache.
struct ch_je_cache {
	uint64_t link; // the address by which its arena and its neighbours know it
	uint64_t next; // in its arena's ring; 0 in a build without statistics
	uint64_t arena;
	struct ch_range bounds; // of its structures
	uint64_t small_bins, large_bins;
	uint64_t stacks;   // an address in the block that holds the cached pointers
	bool knows_limits; // each bin stores its capacity, as from 5.3.1
	bool is_parents;   // a fork left it as it was, perhaps in the middle of a change
};

struct ch_je {
	struct ch_walk *walk;
	const struct ch_memory *memory;
	const struct ch_module *module;
	ch_ranges data; // the module's variables
	ch_je_bases *bases;

	struct ch_je_format format;
	struct ch_je_tree tree;
	uint64_t page;
	uint64_t class_size[CH_JE_MAX_CLASSES];
	unsigned small_classes;
	uint64_t large_pad; // the room for a large block's random offset

	CH_ARRAY(struct ch_je_extent) extents; // by address, and disjoint
	ch_ranges doubtful;                    // pages whose extents are left out
	struct ch_je_marks *marks;
	CH_ARRAY(struct ch_je_cache) caches;
	bool is_class_lost[CH_JE_MAX_CLASSES]; // its cached blocks cannot be told from live ones

	struct ch_calls calls;
	ch_ranges in_registers; // of the threads that run the module's code, as ranges of one byte
	ch_ranges frames;       // of the threads that are surely inside the library
	bool has_sought_parents, has_parent_threads;
};

// 0 if the dump lacks it.
static inline uint64_t ch_je_word(const struct ch_je *je, uint64_t address)
{
	uint64_t word;
	return ch_memory_word(je->memory, address, &word) ? word : 0;
}

static inline bool ch_je_is_free(struct ch_je_block block)
{
	return block.extent->bitmap && block.extent->bitmap[block.index / 8] >> block.index % 8 & 1;
}

static inline struct ch_je_marks *ch_je_marks_of(const struct ch_je *je, struct ch_je_block block)
{
	return &je->marks[block.extent->first_word + block.index / 64];
}

static inline uint64_t ch_je_bit(struct ch_je_block block)
{
	return (uint64_t)1 << block.index % 64;
}

// state.c

const struct ch_je_extent *ch_je_extent_at(const struct ch_je *je, uint64_t address);
// The block, be it free or not, that contains the address.
bool ch_je_block_around(const struct ch_je *je, uint64_t address, struct ch_je_block *block);
uint64_t ch_je_block_size(const struct ch_je *je, const struct ch_je_extent *extent);
struct ch_range ch_je_block_range(const struct ch_je *je, struct ch_je_block block);
// Marks the block around an address as jemalloc's own. False unless it is in use and unmarked.
bool ch_je_mark_internal(struct ch_je *je, uint64_t address);

// bases.c

// Returns the name of a jemalloc that is there but cannot be walked, or NULL.
const char *ch_je_find_bases(const struct ch_memory *memory, ch_je_bases *bases);
struct ch_je_base *ch_je_base_at(const struct ch_je *je, uint64_t address);

// tree.c

// Looks for a root among the variables from an address on. `budget` bounds the words read.
bool ch_je_find_tree(struct ch_je *je, uint64_t from, uint64_t *budget);

struct ch_je_entry {
	uint64_t address; // of the entry itself
	uint64_t page, record;
	unsigned class;
};

// Visits the pages that have a record, in ascending order.
void ch_je_visit_tree(struct ch_je *je, void (*visit)(void *context, struct ch_je_entry entry),
                      void *context);

// extents.c
void ch_je_read_extents(struct ch_je *je);
// Reports the extents whose records are in use, but which the tree does not have.
void ch_je_find_orphans(struct ch_je *je, const struct ch_je_base *base);
void ch_je_find_large_pad(struct ch_je *je);

// calls_in_flight.c
void ch_je_find_calls(struct ch_je *je);

// threads.c

// Adds the thread-locals of the parent's threads that ran on stacks from this heap, if there is a
// sign of any. Call it once the other caches are found.
void ch_je_find_hidden_thread_locals(const struct ch_je *je, ch_ranges *thread_locals);
// Whether the process is a forked child whose parent had other threads. The first call is slow.
bool ch_je_has_parent_threads(struct ch_je *je);
// Says which caches are those of a parent's threads, and which arenas the caches draw on.
void ch_je_note_threads(struct ch_je *je);

// caches.c, cached.c, profile.c, blocks.c
void ch_je_find_caches(struct ch_je *je);
void ch_je_mark_cached(struct ch_je *je);
void ch_je_mark_profile(struct ch_je *je);
void ch_je_list_blocks(struct ch_je *je);
