// What the files of the walker of PostgreSQL's memory contexts share.
#pragma once

#include "heapwalk/pools/walker.h"

// MemoryContextData, from PostgreSQL 13. The members of each kind of context follow it.
enum {
	CH_CONTEXT_TAG,
	CH_CONTEXT_ALLOCATED,
	CH_CONTEXT_METHODS,
	CH_CONTEXT_PARENT,
	CH_CONTEXT_FIRST_CHILD,
	CH_CONTEXT_PREVIOUS,
	CH_CONTEXT_NEXT,
	CH_CONTEXT_NAME,
	CH_CONTEXT_IDENTITY,
	CH_CONTEXT_OWN_MEMBERS = 10,
	CH_CONTEXT_WORDS = 32,
};

struct ch_context {
	struct ch_pool_walk *walk;
	struct ch_range extent; // of the malloc block that it starts
	uint64_t words[CH_CONTEXT_WORDS];
	const char *name;
	uint32_t pool;
	uint64_t allocated; // the sum of the blocks so far
};

enum ch_context_state {
	CH_CONTEXT_OTHER_KIND, // nothing has been reported
	CH_CONTEXT_LISTED,
	CH_CONTEXT_DAMAGED,
};

enum ch_context_state ch_context_list_set(struct ch_context *context);
enum ch_context_state ch_context_list_generation(struct ch_context *context);
enum ch_context_state ch_context_list_bump(struct ch_context *context);
enum ch_context_state ch_context_list_slab(struct ch_context *context);

// Where the first block of an AllocSet lies in the context's own, or 0 if this is no AllocSet.
uint64_t ch_context_set_keeper(const struct ch_pool_walk *walk, uint64_t address);

// Gives the context its pool. It comes before the first block.
void ch_context_start(struct ch_context *context, uint32_t rounding);
// Adds the slab of a block, which may lie in the context's own, and counts its size.
bool ch_context_add_block(struct ch_context *context, uint64_t address, uint64_t end,
                          struct ch_range unlisted);
// Adds the slab of a context that has no block in its own.
void ch_context_add_record(struct ch_context *context);
// Calls `list` with each node of the dlist whose head is at the address. False if that fails, or if
// a link is wrong.
bool ch_context_each_node(struct ch_context *context, uint64_t head, const void *layout,
                          bool (*list)(struct ch_context *, const void *layout, uint64_t node));

// MemoryChunk, the one-word header of PostgreSQL 16 and later.
struct ch_context_chunk {
	unsigned method;
	bool has_own_block;
	uint64_t value, offset; // in its block
};

// The method takes 3 bits in PostgreSQL 16, and 4 later.
static inline struct ch_context_chunk ch_context_decode(uint64_t word, unsigned method_bits)
{
	const uint64_t mask = (1 << 30) - 1;
	return (struct ch_context_chunk){word & ((1u << method_bits) - 1), word >> method_bits & 1,
	                                 word >> (method_bits + 1) & mask, word >> 34 & mask & ~1ull};
}
