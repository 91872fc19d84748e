#include "src/query/pool_suspects.h"

#include "src/query/evidence.h"

// The change in bytes beneath one suspect.
struct gains {
	int64_t outside, shared; // the second is a part of the first
	int64_t objects;         // in their number
	ch_named_deltas pools;
};

// By name: the mapped bytes of a pool that are shared, less those that are not.
static int64_t *weigh_sharing(const struct ch_snapshot *snapshot)
{
	int64_t *shared = ch_alloc(snapshot->names.strings.count + 1, sizeof(*shared));
	CH_FOR_EACH (region, &snapshot->account.regions) {
		if (region->is_pool)
			shared[region->label] +=
			    (region->kind == CH_REGION_SHARED ? 1 : -1) * (int64_t)region->extent.bytes;
	}
	return shared;
}

static void add_rows(const struct ch_diff *diff, const struct ch_view *view, size_t column,
                     const uint32_t *suspect_of, struct gains *all)
{
	const struct ch_snapshot *snapshot = &view->snapshot;
	CH_AUTO_FREE int64_t *shared = weigh_sharing(snapshot);
	for (size_t i = 0; i < snapshot->rows.count; i++) {
		const struct ch_row *row = &snapshot->rows.items[i];
		uint32_t number = suspect_of[diff->tree->by_owner.items[column][row->owner]->index];
		if (!number || !row->pool)
			continue;
		struct gains *gains = &all[number - 1];
		int64_t bytes = (column ? 1 : -1) * (int64_t)row->tally.bytes;
		gains->objects += (column ? 1 : -1) * (int64_t)row->objects;
		CH_PUSH(&gains->pools,
		        (struct ch_named_delta){ch_snapshot_text(snapshot, row->pool), {.bytes = bytes}});
		if (i >= view->base->rows.count) {
			gains->outside += bytes;
			gains->shared += shared[row->pool] > 0 ? bytes : 0;
		}
	}
}

static void mark(struct ch_suspect *suspect, struct gains *gains)
{
	int64_t half = suspect->delta.bytes / 2;
	bool is_outside = gains->outside > half;
	// Some of those that it gained may only have moved.
	suspect->objects = CH_MIN(gains->objects, CH_MAX(suspect->delta.count, 0));
	ch_named_deltas_conclude(&gains->pools, 1);
	if (gains->pools.count && (is_outside || gains->pools.items[0].delta.bytes > half))
		suspect->pool = gains->pools.items[0].name;
	if (is_outside)
		suspect->kind = gains->shared > gains->outside / 2 ? CH_SUSPECT_SHARED : CH_SUSPECT_POOL;
	CH_ARRAY_RELEASE(&gains->pools);
}

uint64_t ch_mark_pool_suspects(struct ch_diff *diff, const struct ch_pool_views *views)
{
	if (!views->views[0] || diff->has_profile)
		return 0;
	CH_AUTO_FREE uint32_t *suspect_of = ch_suspects_by_node(diff);
	CH_AUTO_FREE struct gains *gains = ch_alloc(diff->suspects.count, sizeof(*gains));
	add_rows(diff, views->views[0], 0, suspect_of, gains);
	add_rows(diff, views->views[diff->count - 1], diff->count - 1, suspect_of, gains);
	uint64_t outside = 0;
	for (size_t i = 0; i < diff->suspects.count; i++) {
		struct ch_suspect *suspect = &diff->suspects.items[i];
		outside += CH_MIN((uint64_t)CH_MAX(gains[i].outside, 0), suspect->weight);
		mark(suspect, &gains[i]);
	}
	return outside;
}
