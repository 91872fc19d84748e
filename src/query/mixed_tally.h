// A tally of malloc's blocks and of pools' objects together. As in a row, a slab is one block, with
// the bytes that are in none of its objects.
#pragma once

#include "base/model/snapshot.h"
#include "base/units.h"

struct ch_mixed_tally {
	uint64_t count; // of blocks and slabs
	uint64_t bytes; // of all
	uint64_t objects;
};

static inline void ch_mixed_add(struct ch_mixed_tally *sum, struct ch_mixed_tally more)
{
	sum->count += more.count;
	sum->bytes += more.bytes;
	sum->objects += more.objects;
}

static inline struct ch_mixed_tally ch_mixed(struct ch_tally tally, uint64_t objects)
{
	return (struct ch_mixed_tally){tally.count, tally.bytes, objects};
}

static inline struct ch_mixed_tally ch_mixed_of_row(const struct ch_row *row)
{
	return ch_mixed(row->tally, row->objects);
}

// Its count is of objects.
static inline struct ch_tally ch_objects_of_row(const struct ch_row *row)
{
	return (struct ch_tally){row->objects, row->objects ? row->tally.bytes : 0};
}

// With each object counted as a block.
static inline struct ch_tally ch_mixed_total(struct ch_mixed_tally tally)
{
	return (struct ch_tally){tally.count + tally.objects, tally.bytes};
}

static inline bool ch_mixed_is_empty(struct ch_mixed_tally tally)
{
	return !tally.count && !tally.objects;
}

// What one of the snapshot's `live` adds to its row. A slab's first part stands for the slab, and
// its other parts for nothing.
struct ch_mixed_tally ch_mixed_of_block(const struct ch_snapshot *snapshot, ch_block block);

struct ch_mixed_tally ch_mixed_of_slab(const struct ch_snapshot *snapshot,
                                       const struct ch_snapshot_slab *slab);
// CH_NO_BLOCK if it has none.
ch_block ch_first_part(const struct ch_snapshot *snapshot, const struct ch_snapshot_slab *slab);

// The slab that holds the address, or NULL.
const struct ch_snapshot_slab *ch_snapshot_slab_at(const struct ch_snapshot *snapshot,
                                                   uint64_t address);

// Of one of the snapshot's `live`. A part is shown as the whole of its slab.
struct ch_range ch_shown_extent(const struct ch_snapshot *snapshot, ch_block block);

struct ch_mixed_figure {
	char text[2 * sizeof(struct ch_figure) + 16];
};

// "3 blocks", "1 object" or "3 blocks and 4,663 objects".
struct ch_mixed_figure ch_mixed_figure(struct ch_mixed_tally tally);
