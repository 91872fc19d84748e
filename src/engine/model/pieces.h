// The heap of a process that has pools. Each slab is replaced by its pieces, and from here on the
// engine takes a piece for a block like any other.
#pragma once

#include "base/model/heap.h"
#include "base/model/memory.h"
#include "base/model/pools.h"
#include "base/names.h"

enum ch_piece_kind {
	CH_PIECE_BLOCK,  // of malloc's, and no slab
	CH_PIECE_LISTED, // an object that its pool lists
	CH_PIECE_FOUND,  // an object that pointers show
	CH_PIECE_HEAD,   // this and the next are parts of a slab: their bytes count as the slab's
	CH_PIECE_REST,   // in use, though no pointer leads there
};

struct ch_type;

struct ch_cut_slab {
	struct ch_range extent, head, unlisted; // these and the anchor are as in struct ch_slab
	uint64_t anchor;
	const struct ch_pool *pool;
	bool is_outside; // of malloc
	// No walker knows its pool. It has no parts: a vertex of its own stands for all but its
	// objects.
	bool is_inferred;
	bool is_dense;              // so many untyped words lead into it that they alone prove a pool
	bool is_static;             // it is a variable, after which its pool is named
	bool is_described;          // by the user, so it needs no proof
	const struct ch_type *type; // that an inferred slab starts with, or NULL
	ch_name type_name;          // what it was taken for as a whole block, or 0
	// If a description says so, the unlisted range is an array of these: objects, and free slots.
	const struct ch_type *slot_type;
	uint64_t slot_size;
	uint64_t slack;
	ch_block first, end; // of its pieces
};

typedef CH_ARRAY(struct ch_cut_slab) ch_cut_slabs;

struct ch_pieces {
	const struct ch_pools *pools;
	ch_cut_slabs slabs; // by address
	struct ch_blocks blocks;
	uint8_t *kinds;
	// The unlisted ranges have no pieces yet, and the pointers into them are to be noted.
	bool is_survey;
};

// Fills in `blocks`, `kinds`, and each slab's pieces and slack. `found` has the objects in the
// unlisted ranges, by address; with NULL, this is for a survey.
void ch_pieces_cut(struct ch_pieces *pieces, const struct ch_blocks *live,
                   const struct ch_memory *memory, const struct ch_blocks *found);
void ch_pieces_release(struct ch_pieces *pieces);

// The first slab that ends after the address, or NULL.
const struct ch_cut_slab *ch_slab_after(const ch_cut_slabs *slabs, uint64_t address);

// `pieces` may be NULL.
static inline const struct ch_cut_slab *ch_slab_at(const struct ch_pieces *pieces, uint64_t address)
{
	const struct ch_cut_slab *slab = pieces ? ch_slab_after(&pieces->slabs, address) : NULL;
	return slab && slab->extent.start <= address ? slab : NULL;
}

static inline bool ch_piece_is_object(const struct ch_pieces *pieces, ch_block piece)
{
	return pieces->kinds[piece] == CH_PIECE_LISTED || pieces->kinds[piece] == CH_PIECE_FOUND;
}

// What the pool says of the object that starts at the address, or NULL.
const struct ch_stated_object *ch_stated_at(const struct ch_pieces *pieces, uint64_t address);
