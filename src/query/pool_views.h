// The snapshots of a diff, as the search for suspects needs them when there are pools.
//
// Each view has the rows of all pools, in malloc or not, and counts an object as a block. Slack is
// left out, so that a slab which fills up is growth. Slack that grew by more than the objects
// explain stays with the slabs.
//
// If some snapshot does not see a pool that another has, all are folded instead: objects become
// bytes of their slabs again, and the pools outside malloc have no rows.
#pragma once

#include "src/query/views.h"

struct ch_pool_views {
	size_t count;
	const struct ch_snapshot **snapshots; // the views' own, or the originals if none has a pool
	struct ch_view **views;               // each NULL if none has a pool
	bool *is_blind;                       // by snapshot: it does not see a pool that another has
	bool are_folded;
};

// The snapshots must outlive the result. A row has the same number in a view as in its base.
struct ch_pool_views *ch_pool_views_create(const struct ch_snapshot *const *snapshots,
                                           size_t count);
void ch_pool_views_destroy(struct ch_pool_views *views);
CH_DEFINE_AUTO(ch_pool_views)
