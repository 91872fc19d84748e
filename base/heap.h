// What the allocators of a process hold: the result of heapwalk/.
#pragma once

#include "base/arena.h"
#include "base/blocks.h"
#include "base/ranges.h"
#include "base/warnings.h"

// A block of up to `up_to` usable bytes is at most `slack` bytes larger than what was asked for.
struct ch_rounding {
	uint64_t up_to, slack;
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
