// Free memory is growth only as far as the allocators use more than they did: blocks that were
// freed and stay in place make the process no larger.
#include "src/query/free_suspect.h"

#include <inttypes.h>

enum {
	LEAST_GROWTH = 1 << 20,
	SMALL_PART = 4, // of the process
	MOST_ROWS = 20,
};

static const char *arena_name(struct ch_diff *diff, const struct ch_snapshot *snapshot,
                              const struct ch_usage *arena)
{
	CH_AUTO_TEXT name = {0};
	ch_text_add(&name,
	            ch_snapshot_text(snapshot, snapshot->allocators.items[arena->allocator].name));
	if (arena->kind == CH_RUN_OTHER)
		ch_text_add(&name, ", other arenas");
	else if (arena->key != CH_NO_ARENA)
		ch_text_format(&name, " arena %" PRIu64, arena->key);
	return ch_arena_strdup(&diff->arena, ch_text_string(&name));
}

static void add_snapshot(struct ch_diff *diff, const struct ch_snapshot *snapshot, int64_t sign,
                         struct ch_suspect *suspect)
{
	CH_FOR_EACH (arena, &snapshot->fragmentation.arenas) {
		struct ch_delta delta = {sign * (int64_t)(arena->free.count + arena->cached.count),
		                         sign * (int64_t)ch_usage_unused(arena)};
		CH_PUSH(&suspect->grew, (struct ch_named_delta){arena_name(diff, snapshot, arena), delta});
	}
	CH_FOR_EACH (pinner, &snapshot->fragmentation.pinners) {
		struct ch_delta delta = {sign * (int64_t)pinner->blocks.count,
		                         sign * (int64_t)pinner->pinned};
		if (pinner->owner)
			CH_PUSH(&suspect->pinners,
			        (struct ch_named_delta){ch_snapshot_text(snapshot, pinner->owner), delta});
	}
	suspect->delta.count += sign * (int64_t)ch_totals_of(snapshot).free.count;
}

static enum ch_trend trend_of(const struct ch_snapshot *const *snapshots, size_t count)
{
	CH_AUTO_FREE uint64_t *series = ch_alloc(count, sizeof(*series));
	for (size_t i = 0; i < count; i++)
		series[i] = ch_part_extent(&snapshots[i]->account, CH_PART_FREE).used;
	return ch_trend_of(series, count);
}

uint64_t ch_find_free_suspect(struct ch_diff *diff, const struct ch_snapshot *const *snapshots)
{
	const struct ch_footprint *footprint = &diff->footprint;
	const struct ch_extent_delta *parts = footprint->parts;
	int64_t blocks = parts[CH_PART_LIVE].used + parts[CH_PART_OVERHEAD].used;
	int64_t growth = parts[CH_PART_FREE].used + CH_MIN(blocks, 0);
	enum ch_trend trend = trend_of(snapshots, diff->count);
	if (growth <= 0 || trend >= CH_TREND_NOISE)
		return 0;
	// A container that doubles leaves behind as much as it gained, and that is no second fault.
	if (growth < LEAST_GROWTH || growth <= diff->live.delta.bytes)
		return growth;

	struct ch_suspect suspect = ch_suspect_named(CH_SUSPECT_FREE, "free memory in the allocator");
	suspect.extent = parts[CH_PART_FREE];
	suspect.delta.bytes = growth;
	suspect.weight = growth;
	suspect.trend = trend;
	suspect.confidence = CH_CONFIDENCE_DECLARED;
	add_snapshot(diff, snapshots[0], -1, &suspect);
	add_snapshot(diff, snapshots[diff->count - 1], 1, &suspect);
	ch_named_deltas_conclude(&suspect.grew, MOST_ROWS);
	ch_named_deltas_conclude(&suspect.pinners, MOST_ROWS);
	bool is_steady = ch_diff_has_trends(diff) && trend == CH_TREND_STEADY;
	if (!is_steady && suspect.weight < footprint->before.used / SMALL_PART)
		ch_suspect_doubt(&suspect, CH_REASON_SMALL);
	if (footprint->is_mixed && growth / 2 > suspect.extent.mapped)
		ch_suspect_doubt(&suspect, CH_REASON_MIXED_BASIS);
	CH_PUSH(&diff->suspects, suspect);
	return growth;
}
