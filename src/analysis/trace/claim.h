// Giving a block to an owner.
#pragma once

#include "src/analysis/trace/tracer.h"

// Notes that the item reaches the block with this rank. True if the caller should claim the block
// now; false if it is taken, or if the item has been put off until stronger ones have had a turn.
bool ch_contend(struct ch_tracer *tracer, struct ch_queue *queue, const struct ch_item *item,
                ch_block block, enum ch_rank rank);

// The strongest rank known to reach the block.
static inline enum ch_rank ch_strongest_rank(const struct ch_tracer *tracer, ch_block block)
{
	return CH_RANK_NONE - (tracer->marks[block] >> CH_CLASS_BITS);
}

static inline void ch_forget_ranks(struct ch_tracer *tracer, ch_block block)
{
	tracer->marks[block] %= 1U << CH_CLASS_BITS;
}

// `last` remembers the answer for the next call; it may be NULL.
struct ch_class *ch_class_for(struct ch_tracer *tracer, struct ch_node *node,
                              const struct ch_identity *identity, struct ch_class **last);

// Claims the block, which becomes the source of the pointers that are followed next.
void ch_claim_block(struct ch_tracer *tracer, const struct ch_hit *hit, struct ch_class *class,
                    uint32_t edge);

// Follows the references in the block that was just claimed. An array has room for `count`
// elements, of which its holder says that `used` are in use.
void ch_scan_block(struct ch_tracer *tracer, const struct ch_hit *hit, struct ch_class *class,
                   uint64_t count, uint64_t used);

// What a container knows of a block of its own.
struct ch_storage {
	uint64_t size;
	uint64_t optional; // it may be this much larger, as with a hash kept in a node
	uint64_t waste;
	ch_name name;
	bool is_pooled; // the container has an allocator of its own, and may use part of a block
};

// Claims a container's block. True if the caller should go on and scan it: `view` then has its
// bytes. A block that is not as the container says is passed on as untyped.
bool ch_claim_storage(struct ch_tracer *tracer, struct ch_queue *queue, const struct ch_item *item,
                      const struct ch_hit *hit, const struct ch_storage *storage,
                      struct ch_view *view);
