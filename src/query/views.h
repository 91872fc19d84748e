// A snapshot with pools, as one kind of query needs to see it. A view is a snapshot with some of
// its tables replaced, so the queries that read it need know nothing of pools.
#pragma once

#include "base/model/snapshot.h"

struct ch_view {
	struct ch_snapshot snapshot; // it borrows most of its parts, so only ch_view_destroy frees it
	const struct ch_snapshot *base;
};

// The base must outlive each of these.

// `live` has malloc's blocks alone, and a slab is one. Its edges are those of all that lies in it,
// and none to it is owning. A pool outside malloc counts as a root.
struct ch_view *ch_view_of_blocks(const struct ch_snapshot *base, bool with_edges);
// `live` has the objects of all pools alone. There are no edges.
struct ch_view *ch_view_of_objects(const struct ch_snapshot *base);
// `rows` are the outside rows. There are no blocks, sizes or sites.
struct ch_view *ch_view_of_outside(const struct ch_snapshot *base);
// `rows` is empty, for the caller to fill. There are no blocks.
struct ch_view *ch_view_of_no_rows(const struct ch_snapshot *base);

// What a block adds to one row.
struct ch_portion {
	uint32_t row;
	uint64_t address;
	struct ch_tally tally;
};

typedef CH_ARRAY(struct ch_portion) ch_portions;

// In a view of blocks: replaces `portions` with the block's own, and then one for each object in
// it.
void ch_view_split_block(const struct ch_view *view, ch_block block, ch_portions *portions);

void ch_view_destroy(struct ch_view *view);
CH_DEFINE_AUTO(ch_view)
