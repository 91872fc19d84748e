// What the allocators of a process hold: the result of heapwalk/.
#pragma once

#include "base/arena.h"
#include "base/model/blocks.h"
#include "base/ranges.h"
#include "base/warnings.h"

// A block of up to `up_to` usable bytes is at most `slack` bytes larger than what was asked for.
struct ch_rounding {
	uint64_t up_to, slack;
};

// These values are stored in snapshot files: append only.
enum ch_run_kind {
	CH_RUN_SLAB,  // cut into blocks of one size class, and given back only whole
	CH_RUN_LARGE, // one block with pages of its own, be it live, cached or free
	CH_RUN_SPARE, // free pages that belong to no size class
	CH_RUN_MIXED, // blocks of any size side by side; each page can be given back by itself
	CH_RUN_OTHER, // in reports, whatever has no row of its own
	CH_RUN_KIND_COUNT,
};

#define CH_NO_ARENA UINT32_MAX

// What one slab, span or page of an allocator holds. Over all of an allocator's runs, the tallies
// add up to its own. A run with an empty extent only adds its tallies to its arena and class. A
// free block that ends where a mixed run does is tallied as spare.
struct ch_heap_run {
	struct ch_range extent;
	enum ch_run_kind kind;
	uint32_t arena;  // a small number, the allocator's own if it has one; or CH_NO_ARENA
	uint64_t size;   // a slab's size class, or the largest size that a mixed run tallies; else 0
	uint64_t record; // the address by which the allocator's code knows it, or 0
	struct ch_tally live, cached, free;
	uint64_t returned; // of the free bytes, those given back to the system or never touched
};

typedef CH_ARRAY(struct ch_heap_run) ch_heap_runs;

// A thread-local with this address shows which arena its thread allocates from.
struct ch_heap_arena {
	uint64_t address;
	uint32_t number; // as in its runs
};

// Where there are no arenas: a size class that a thread has allocated from.
struct ch_class_use {
	uint64_t cache; // a thread-local of that thread has this address
	uint64_t size;
	bool is_heavy; // it takes the blocks in whole batches
	bool is_torn;  // a fork cut its list short, so free blocks of that size count as live
};

struct ch_allocator {
	const char *name;
	// All the memory that it manages: blocks, free space, and its own structures wherever they
	// lie. None of it is a root. Normalized.
	ch_ranges managed;
	CH_ARRAY(struct ch_rounding) rounding; // ascending; the last is up to UINT64_MAX
	uint64_t rare_slack; // now and then it adds this much more, such as an unsplit remainder
	struct ch_tally live;
	struct ch_tally cached; // free, in a thread's or a central cache
	struct ch_tally free;   // free, and not cached
	uint64_t overhead;      // headers, tables and padding
	ch_heap_runs runs;      // in any order; their extents are disjoint
	bool forgets_returned;  // it keeps no record of the free pages that it gave back
	CH_ARRAY(struct ch_heap_arena) arenas;
	CH_ARRAY(struct ch_class_use) class_uses;
	unsigned header_size; // its code knows a block by the address this far before it
	unsigned page_shift;  // or by the number of the page that it starts, if this is not 0
	// Blocks that may be on their way to or from a thread's cache.
	CH_ARRAY(uint64_t) in_transit;
};

// Where several describe one block, the first of these is taken for the cause.
enum ch_damage {
	CH_DAMAGE_HEADER,
	CH_DAMAGE_DOUBLE_FREE,
	CH_DAMAGE_LINK,      // what the allocator keeps inside a free block
	CH_DAMAGE_STRUCTURE, // its own tables
	CH_DAMAGE_ABORT,     // it gave up, and nothing else shows why
};

// Proof of corruption. What is missing from the dump, or was being changed, is only a warning.
struct ch_finding {
	enum ch_damage kind;
	const char *allocator;
	const char *message;  // safe to print; a constant, or in the heap's arena
	uint64_t address;     // of what is wrong, or 0
	const char *expected; // what belongs in the word there; NULL when no one word is wrong
	uint64_t found;       // what it holds
	uint64_t leads_to;    // the block that a wrong link stands for, or 0
	struct ch_range
	    block; // all zero for none; if its header is lost, it ends at the next sound one
	bool is_free;
	bool is_top; // the block is the space that has never been handed out
};

typedef CH_ARRAY(struct ch_finding) ch_findings;

enum {
	CH_MOST_FINDINGS = 1000
};

struct ch_heap {
	struct ch_blocks live, free; // by address, and disjoint; `free` includes the cached
	CH_ARRAY(struct ch_allocator) allocators; // empty when no heap was found
	bool partial;                             // blocks may be missing; the warnings say why
	ch_warnings warnings;
	ch_findings findings; // by address; each has its `corrupt-heap` warning
	char *abort_message;  // what glibc's malloc aborted with, or NULL; safe to print
	struct ch_arena arena;
};

// Passes over all but the first CH_MOST_FINDINGS.
void ch_findings_add(ch_findings *findings, struct ch_finding finding);

void ch_allocator_release(struct ch_allocator *allocator);
void ch_heap_destroy(struct ch_heap *heap);
CH_DEFINE_AUTO(ch_heap)
