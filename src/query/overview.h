// What the page of `report` and `serve` shows. A part is NULL if the inputs lack the data for it.
#pragma once

#include "src/query/diff.h"
#include "src/query/leaks.h"
#include "src/query/top.h"

struct ch_overview {
	const struct ch_snapshot *snapshot;
	struct ch_diff *diff;
	struct ch_tree *owners, *calls; // with the older snapshot too, if it has the same data
	struct ch_top *types, *sites;
	struct ch_top *pool_owners; // only if there are pools outside malloc
	struct ch_leaks *leaks;
};

// Of one snapshot, or of an older and a newer one, which are compared by the key. They must outlive
// the result.
struct ch_overview *ch_overview_create(const struct ch_snapshot *const *snapshots, size_t count,
                                       enum ch_key key);

void ch_overview_destroy(struct ch_overview *overview);
CH_DEFINE_AUTO(ch_overview)
