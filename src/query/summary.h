// The tables that `snap` prints of a new snapshot.
#pragma once

#include "src/query/piles.h"
#include "src/query/top.h"

struct ch_summary {
	const struct ch_snapshot *snapshot;
	struct ch_top *roots, *types; // NULL unless it has blocks
	struct ch_top *sites;         // NULL unless it has sites
	struct ch_piles *piles;
};

// The snapshot must outlive the result.
struct ch_summary *ch_summary_create(const struct ch_snapshot *snapshot);

void ch_summary_destroy(struct ch_summary *summary);
CH_DEFINE_AUTO(ch_summary)
