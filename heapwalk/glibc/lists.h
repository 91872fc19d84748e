// Singly linked lists of chunks that are free, though their neighbours call them allocated.
#pragma once

#include "heapwalk/glibc/state.h"

// An allocated chunk. `region` is NULL for none.
struct ch_glibc_block {
	struct ch_glibc_region *region;
	ch_block index;
};

// By the address that malloc would return. The regions must be sorted. For one thread only.
struct ch_glibc_block ch_glibc_block_at(const struct ch_glibc *glibc, uint64_t address);

static inline uint64_t ch_glibc_block_size(struct ch_glibc_block block)
{
	return ch_blocks_size(&block.region->blocks.live, block.index);
}

static inline void ch_glibc_set_use(struct ch_glibc_block block, enum ch_glibc_use use)
{
	block.region->use[block.index] = use;
	block.region->has_other_uses = true;
}

// The blocks that lists have led to, so that a mistaken reading can be taken back.
typedef CH_ARRAY(struct ch_glibc_block) ch_glibc_trail;

struct ch_glibc_list {
	uint64_t head;
	unsigned link_to_block; // what to add to a link to get a block's address
	struct ch_range sizes;  // the usable sizes that belong on it
	uint64_t key;           // what each block's second word must be, unless 0
};

struct ch_glibc_list_end {
	uint64_t length;
	bool is_clean;         // it ends in a null link
	bool is_plain;         // it was read without safe-linking
	uint64_t stray;        // otherwise, where the last link leads
	uint64_t last;         // the last block on it, or 0
	struct ch_range sizes; // the list's
};

// Marks the list's blocks as cached and adds them to the trail, as far as it is sound.
struct ch_glibc_list_end ch_glibc_follow_list(struct ch_glibc *glibc,
                                              const struct ch_glibc_list *list,
                                              ch_glibc_trail *trail);
// Makes all but the first `keep` blocks of the trail live again.
void ch_glibc_take_back(ch_glibc_trail *trail, size_t keep);

void ch_glibc_read_fastbins(struct ch_glibc *glibc);
// Finds the rest of a fastbin that a busy thread had taken from its arena. Call it after the
// tcaches.
void ch_glibc_read_detached_fastbins(struct ch_glibc *glibc);
// When lists are lost or broken: goes by what each block holds instead.
void ch_glibc_sweep_for_strays(struct ch_glibc *glibc);
