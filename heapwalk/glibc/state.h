// What the stages of the glibc walker share. glibc.c runs them in order.
#pragma once

#include "heapwalk/common/report.h"

// The low bits of a chunk's size field.
enum {
	CH_GLIBC_PREV_INUSE = 1,
	CH_GLIBC_IS_MMAPPED = 2,
	CH_GLIBC_NON_MAIN_ARENA = 4,
	CH_GLIBC_FLAGS = 7
};

// Found in the dump, never taken from a version number.
struct ch_glibc_layout {
	unsigned word, header; // a header is two words: the previous chunk's size, and its own
	unsigned alignment, min_chunk;
	uint64_t page;
	// Offsets in struct malloc_state. `top` is 0 until an arena has been seen.
	unsigned fastbins, top, system_mem, arena_size;
};

// From struct malloc_par. All zero when it was not found.
struct ch_glibc_params {
	struct ch_range extent;
	uint64_t sbrk_base;
	struct ch_tally mapped;
	uint64_t huge_page;
	bool has_huge_page_fields, has_tcache;
	uint64_t tcache_count;
};

struct ch_glibc_arena {
	uint64_t address; // 0 for a main arena that the dump lacks
	uint64_t top;     // 0 when not known, or before its first heap
	uint64_t system_mem;
	bool is_main, contiguous;
	bool busy;                     // a thread was changing it
	bool may_be_changing;          // so what is wrong in it proves no corruption
	bool fastbins_in_doubt;        // lost or broken, so some of their chunks look allocated
	struct ch_glibc_params params; // of a main arena
};

enum ch_glibc_fault {
	CH_GLIBC_DAMAGED,
	CH_GLIBC_ABSENT,
	CH_GLIBC_CHANGING
};

struct ch_glibc_note {
	enum ch_glibc_fault fault;
	struct ch_finding finding;
	bool keeps_bounds; // only flags, links or a footer disagree, so every chunk was walked
};

// What a chunk that its neighbour calls allocated really is.
enum ch_glibc_use {
	CH_GLIBC_LIVE,
	CH_GLIBC_CACHED,
	CH_GLIBC_OWN,
	CH_GLIBC_IN_DOUBT
};

// A run of chunks: a thread arena's heap, a part of the main arena, or one mmapped chunk.
struct ch_glibc_region {
	struct ch_range extent;
	uint64_t first;               // chunk
	struct ch_glibc_arena *arena; // NULL for an mmapped chunk
	ch_ranges foreign;            // what the program took with sbrk in between
	struct ch_stretch blocks;     // `live` holds every allocated chunk until the last stage
	uint8_t *use;                 // an enum ch_glibc_use for each of those
	bool has_other_uses;
	// Made once the region has been searched often: the first block of each slice of its extent.
	ch_block *slices;
	unsigned slice_shift, searches;
	ch_heap_runs runs;
	uint64_t overhead;
	CH_ARRAY(struct ch_glibc_note) notes;
	CH_ARRAY(ch_block) doubtful; // in `live`, though damage leaves their bounds unproved
};

struct ch_glibc {
	struct ch_walk *walk;
	const struct ch_process *process;
	const struct ch_memory *memory;
	struct ch_glibc_layout layout;
	CH_ARRAY(struct ch_glibc_arena) arenas; // does not grow once there are regions
	CH_ARRAY(struct ch_glibc_region) regions;
	ch_ranges claimed;   // by this allocator or another
	bool safe_linking;   // a list with protected links was seen
	bool plain_linking;  // or one with plain links
	bool has_gaps;       // some chunks could not be walked
	uint64_t tcache_key; // the process-wide one, or 0
	struct ch_map tcaches;
};

// 0 where the dump lacks it.
static inline uint64_t ch_glibc_word(const struct ch_glibc *glibc, uint64_t address)
{
	uint64_t word;
	return ch_memory_word(glibc->memory, address, &word) ? word : 0;
}

static inline uint64_t ch_glibc_round_up(uint64_t value, uint64_t power_of_two)
{
	return (value + power_of_two - 1) & -power_of_two;
}

// The first place from the address on where a chunk can start.
static inline uint64_t ch_glibc_chunk_from(const struct ch_glibc_layout *layout, uint64_t address)
{
	return ch_glibc_round_up(address + layout->header, layout->alignment) - layout->header;
}

// The usable bytes of the chunk that lies between two addresses.
static inline struct ch_range ch_glibc_block_of(const struct ch_glibc_layout *layout,
                                                uint64_t chunk, uint64_t next)
{
	return (struct ch_range){chunk + layout->header, next + layout->word};
}

// A finding about the word at the address, with no block yet.
struct ch_finding ch_glibc_finding(const struct ch_glibc *glibc, enum ch_damage kind,
                                   uint64_t address, const char *message, const char *expected);
// Keeps a finding until the region's walk is over. Regions are walked in parallel.
void ch_glibc_note(struct ch_glibc_region *region, enum ch_glibc_fault fault,
                   struct ch_finding finding);
// Marks the heap partial. Only damage is kept as a finding; the other faults give warnings. Damage
// in a changing arena counts as a call in flight. `arena` may be NULL.
void ch_glibc_report_finding(struct ch_glibc *glibc, const struct ch_glibc_arena *arena,
                             enum ch_glibc_fault fault, struct ch_finding finding);
// The same for one of malloc's own structures. `what` is a noun phrase.
void ch_glibc_report(struct ch_glibc *glibc, const struct ch_glibc_arena *arena,
                     enum ch_glibc_fault fault, uint64_t address, const char *what);
// DAMAGED if the dump holds the word at the address, or there was never one; else ABSENT.
enum ch_glibc_fault ch_glibc_fault_at(const struct ch_glibc *glibc, uint64_t address);

// Marks memory as no root, and as no place to search. Normalize `claimed` before the next query.
void ch_glibc_claim(struct ch_glibc *glibc, uint64_t start, uint64_t end);
bool ch_glibc_is_anonymous(const struct ch_segment *segment);
// Where the unbroken run of anonymous mappings from the address ends; `limit` at the latest.
uint64_t ch_glibc_anonymous_end(const struct ch_glibc *glibc, uint64_t address, uint64_t limit);
// Anonymous memory that the dump holds and nobody has claimed. Normalized; the caller releases it.
ch_ranges ch_glibc_unclaimed(const struct ch_glibc *glibc);
// The data of the module that holds the arena, or failing that its mapping.
struct ch_range ch_glibc_data_around(const struct ch_glibc *glibc, uint64_t arena);

// For searches: steps through the places `phase` past a multiple of `stride`, but only where the
// dump holds a word that is not known to be zero. Set the first three fields and zero the rest.
struct ch_glibc_scan {
	struct ch_range rest;
	uint64_t stride, phase; // a power of two, and less than it
	struct ch_run run;
	uint64_t address, word; // the result
};

static inline bool ch_glibc_scan_next(const struct ch_glibc *glibc, struct ch_glibc_scan *scan)
{
	uint64_t from = scan->run.size ? scan->address + 1 : 0;
	for (;;) {
		from = CH_MAX(from, scan->run.address);
		uint64_t offset = from - scan->run.address + ((scan->phase - from) & (scan->stride - 1));
		if (offset < scan->run.size && scan->run.size - offset >= glibc->layout.word) {
			scan->address = scan->run.address + offset;
			scan->word = ch_load(scan->run.bytes + offset, glibc->layout.word);
			return true;
		}
		if (!ch_memory_next_run(glibc->memory, &scan->rest, &scan->run))
			return false;
	}
}

static inline void ch_glibc_scan_skip_to(struct ch_glibc_scan *scan, uint64_t address)
{
	scan->rest.start = address;
	scan->run = (struct ch_run){0};
}
