// Indexes over a snapshot's blocks, made once, so that a page of results costs the same in any
// heap.
#pragma once

#include "src/query/dominators.h"
#include "src/query/mixed_tally.h"

struct ch_ids {
	const uint32_t *items; // by address
	size_t count;
};

struct ch_catalog;

// The snapshot must have edges, and must outlive the result.
struct ch_catalog *ch_catalog_create(const struct ch_snapshot *snapshot);
void ch_catalog_destroy(struct ch_catalog *catalog);
CH_DEFINE_AUTO(ch_catalog)

// In the next three, the id of a slab is its index plus the count of `live`.

// malloc's blocks. Without items, the ids count up from 0.
struct ch_ids ch_catalog_of_malloc(const struct ch_catalog *catalog);
// The blocks, slabs and objects with exactly this name, as `list` gives it.
struct ch_ids ch_catalog_of_type(const struct ch_catalog *catalog, const char *type);
struct ch_ids ch_catalog_of_owner(const struct ch_catalog *catalog, const char *path);
// The edges that lead to the block.
struct ch_ids ch_catalog_referrers(const struct ch_catalog *catalog, ch_block block);
struct ch_mixed_tally ch_catalog_retained(const struct ch_catalog *catalog, ch_block block);
