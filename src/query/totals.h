// The headline figures of a snapshot, and the names that every report gives to its parts.
#pragma once

#include "base/model/profile_kind.h"
#include "base/model/snapshot.h"
#include "src/query/mixed_tally.h"

struct ch_totals {
	bool has_heap;    // if not, no figure is known
	bool has_blocks;  // if not, it is a profile, and only `live` and `allocated` are known
	bool has_verdict; // if not, `leaked` is not known
	struct ch_tally live, free, typed, leaked;
	struct ch_tally unreached; // in CH_STATE_UNKNOWN
	struct ch_tally in_flight; // of those, what no gate counts
	struct ch_tally allocated; // ever, if the sites tell
	uint64_t waste;

	// The figures above are of malloc's blocks, of which a slab is one, and count no objects.
	bool knows_pools;               // if not, `pooled` is not known
	struct ch_tally pooled;         // the objects of all pools
	struct ch_tally pooled_outside; // of those, the ones outside malloc
	struct ch_tally pooled_leaked;  // and the ones that are leaked
	struct ch_mixed_tally outside;  // all of the pools outside malloc, with their slabs

	// For a profile that does not measure the live heap, and so has none; or NULL.
	const struct ch_profile_kind *kind;
	struct ch_tally measured; // by a profile of any kind
};

struct ch_totals ch_totals_of(const struct ch_snapshot *snapshot);

static inline bool ch_state_is_leaked(enum ch_state state)
{
	return state == CH_STATE_LEAKED || state == CH_STATE_LEAKED_INDIRECT;
}

// Whether the block of this row may be no more than a call's work in hand.
bool ch_row_is_in_flight(const struct ch_snapshot *snapshot, const struct ch_row *row);

// NULL for a module whose files were not looked for.
extern const char *const ch_debug_names[CH_DEBUG_STATUS_COUNT];

// "reachable", "leaked" or "unknown".
const char *ch_state_name(enum ch_state state);
// The snapshot must have blocks.
static inline const struct ch_row *ch_row_of(const struct ch_snapshot *snapshot, ch_block block)
{
	return ch_snapshot_row(snapshot, snapshot->row[block]);
}

// "?" when it is not known.
const char *ch_row_type(const struct ch_snapshot *snapshot, const struct ch_row *row);
// As ch_owner_path, but "?" for blocks that were given no owner. Returns the path's string.
const char *ch_owner_name(const struct ch_snapshot *snapshot, uint32_t owner, struct ch_text *path);

struct ch_delta {
	int64_t count, bytes;
};

static inline struct ch_delta ch_delta_of(struct ch_tally before, struct ch_tally after)
{
	return (struct ch_delta){(int64_t)(after.count - before.count),
	                         (int64_t)(after.bytes - before.bytes)};
}

// The order of every table: more bytes first, then more blocks, then by name.
int ch_compare_largest(struct ch_tally a, const char *a_name, struct ch_tally b,
                       const char *b_name);
