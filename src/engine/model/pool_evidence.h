// What the type stage saw of pools, for the next one to start from.
#pragma once

#include "src/engine/model/pieces.h"

// How a pointer into an unlisted range gives the size of what it leads to. Where two lead to one
// address, the first of these is believed.
enum ch_extent_kind {
	CH_EXTENT_TYPED,    // a struct's size, or a container's storage
	CH_EXTENT_AT_LEAST, // a header or a link, which more may follow
	CH_EXTENT_TEXT,
	CH_EXTENT_OPAQUE, // a `void *`, which gives none
	CH_EXTENT_WORD,   // nor does any other pointer
};

struct ch_pool_target {
	uint64_t address;
	uint64_t size : 56, kind : 8;
};

struct ch_pool_evidence {
	ch_cut_slabs suspects;  // blocks and mappings that may be slabs of pools that no walker knows
	uint64_t mapping_words; // that lead into mappings, which each trace follows too
	CH_ARRAY(struct ch_pool_target) targets; // of a survey, in no order
	struct ch_map free_slots;                // of described pools, by address
};

// False if there are none, or if they are too small a part of a large heap to be worth tracing it
// again.
bool ch_suspects_need_trace(const struct ch_pieces *pieces, const struct ch_heap *heap,
                            const struct ch_pool_evidence *evidence);
void ch_pool_evidence_release(struct ch_pool_evidence *evidence);

// So many objects in a block or mapping show that it is a pool's.
enum {
	CH_POOL_OBJECTS = 8
};
