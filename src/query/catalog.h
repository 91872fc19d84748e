// Indexes over a snapshot's blocks, made once, so that a page of results costs the same in any
// heap.
#pragma once

#include "src/query/dominators.h"

struct ch_ids {
	const uint32_t *items; // ascending
	size_t count;
};

struct ch_catalog;

// The snapshot must have edges, and must outlive the result.
struct ch_catalog *ch_catalog_create(const struct ch_snapshot *snapshot);
void ch_catalog_destroy(struct ch_catalog *catalog);
CH_DEFINE_AUTO(ch_catalog)

// The blocks with exactly this name, as `list` gives it.
struct ch_ids ch_catalog_of_type(const struct ch_catalog *catalog, const char *type);
struct ch_ids ch_catalog_of_owner(const struct ch_catalog *catalog, const char *path);
// The edges that lead to the block.
struct ch_ids ch_catalog_referrers(const struct ch_catalog *catalog, ch_block block);
struct ch_tally ch_catalog_retained(const struct ch_catalog *catalog, ch_block block);
