// The owners of pools' slabs.
#pragma once

#include "src/engine/own/ownership.h"

// The vertex whose owner a slab has, or CH_NO_VERTEX.
ch_vertex ch_anchor_of(const struct ch_graph *graph, const struct ch_cut_slab *slab);
// Where the slabs of a pool go that nothing holds.
struct ch_class ch_class_of_pool(struct ch_ownership *ownership, const struct ch_pool *pool);

// Once every block has its class: fills in `slab_classes`.
void ch_own_slabs(struct ch_ownership *ownership);

// The class of the block of malloc's that has this number and address.
uint32_t ch_class_of_malloc_block(const struct ch_ownership *ownership, ch_block block,
                                  uint64_t address);
