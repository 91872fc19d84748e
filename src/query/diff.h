// What changed from the first of several snapshots to the last. They are matched by name alone.
#pragma once

#include "src/query/groups.h"
#include "src/query/moves.h"
#include "src/query/suspect.h"

#define CH_WARNING_DIFFERENT_PROGRAMS "different-programs"
#define CH_WARNING_DIFFERENT_MEASURES "different-measures"
#define CH_WARNING_DIFFERENT_NAMES "different-names"
#define CH_WARNING_DIFFERENT_POOLS "different-pools"
#define CH_WARNING_DIFFERENT_USED "different-used"

struct ch_change {
	const char *name;
	struct ch_tally before, after;
	struct ch_delta delta;
	int64_t objects; // the change in their number; `delta` has their bytes
	uint64_t *bytes; // by snapshot
	enum ch_trend trend;
};

typedef CH_ARRAY(struct ch_change) ch_changes;

struct ch_diff {
	size_t count;    // of snapshots
	enum ch_key key; // of the rows
	// If all are profiles of this kind, its measure stands in for the live heap; or NULL.
	const struct ch_profile_kind *kind;
	bool has_heap;    // in every snapshot; if not, there are only warnings and the footprint
	bool has_profile; // then the tree and the suspects are allocating functions
	bool complete;
	ch_warnings warnings;          // about the comparison; each snapshot has its own
	struct ch_footprint footprint; // it may be known without a heap
	struct ch_change live;
	// The groups that changed: those that grew, then those that shrank, the largest change first.
	// They add up to `live`.
	ch_changes rows;
	bool knows_pools;        // every snapshot does; if not, the next two are empty
	struct ch_change pooled; // the objects of all pools
	ch_changes outside_rows; // as `rows`, for the pools outside malloc
	bool folds_pools;        // into their slabs, since some snapshot does not see into them
	// What the tree adds up to. It is the live heap, but for pools: see pool_views.h.
	uint64_t in_use_before;
	int64_t in_use_delta;
	struct ch_tree *tree; // blocks that moved are with their last owner throughout
	struct ch_shares shares;
	struct ch_moves moved;
	ch_suspects suspects;  // the likeliest first; in the heap they are owners, whatever the key
	uint64_t growth;       // of the whole process: what the suspects' shares are taken of
	uint64_t outside;      // of that, what lies outside the live heap
	ch_named_deltas hints; // `void *` members, by the growth of the untyped blocks beneath them
	struct ch_names names, outside_names;
	struct ch_arena arena;
};

// Of two or more snapshots, which must outlive the result.
struct ch_diff *ch_diff_create(const struct ch_snapshot *const *snapshots, size_t count,
                               enum ch_key key);
// The same, with a choice of how sites are named.
struct ch_diff *ch_diff_create_viewed(const struct ch_snapshot *const *snapshots, size_t count,
                                      enum ch_key key, struct ch_site_view view);
void ch_diff_destroy(struct ch_diff *diff);
CH_DEFINE_AUTO(ch_diff)

static inline bool ch_changes_have_objects(const ch_changes *rows)
{
	CH_FOR_EACH (row, rows) {
		if (row->objects)
			return true;
	}
	return false;
}

// Two snapshots cannot tell steady growth from noise.
static inline bool ch_diff_has_trends(const struct ch_diff *diff)
{
	return diff->count > 2;
}
