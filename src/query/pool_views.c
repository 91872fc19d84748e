#include "src/query/pool_views.h"

// The slabs of one pool in one snapshot: those in malloc, or those outside.
struct sums {
	uint64_t slabs, bytes, slack, object_bytes;
	uint64_t used; // outside malloc, of their mappings
	bool has_used;
};

// Pools are matched by name. Each has two places in a snapshot's sums, the second for outside.
struct survey {
	struct ch_names names;
	struct sums **sums; // by snapshot
};

static size_t place_of(const struct survey *survey, const struct ch_snapshot *snapshot,
                       ch_name pool, bool is_outside)
{
	return 2 * (size_t)ch_names_find(&survey->names, ch_snapshot_text(snapshot, pool)) + is_outside;
}

static size_t count_places(const struct survey *survey)
{
	return 2 * (survey->names.strings.count + 1);
}

static uint64_t slack_of(const struct ch_row *row)
{
	return ch_row_is_of_slabs(row) ? CH_MIN(row->waste, row->tally.bytes) : 0;
}

static struct sums *sum_pools(const struct survey *survey, const struct ch_snapshot *snapshot)
{
	struct sums *all = ch_alloc(count_places(survey), sizeof(*all));
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++) {
		const struct ch_row *row = ch_snapshot_row(snapshot, i);
		if (!row->pool)
			continue;
		struct sums *sums = &all[place_of(survey, snapshot, row->pool, i >= snapshot->rows.count)];
		sums->slabs += row->tally.count;
		sums->bytes += row->tally.bytes;
		sums->slack += slack_of(row);
		sums->object_bytes += row->objects ? row->tally.bytes : 0;
	}
	CH_FOR_EACH (region, &snapshot->account.regions) {
		if (region->is_pool) {
			struct sums *sums = &all[place_of(survey, snapshot, region->label, true)];
			sums->used += region->extent.used;
			sums->has_used = true;
		}
	}
	return all;
}

static bool is_blind(const struct survey *survey, const struct ch_snapshot *snapshot,
                     const struct sums *sums)
{
	if (!ch_warnings_have(&snapshot->warnings, CH_WARNING_DAMAGED_POOL))
		return snapshot->predates_pools && snapshot->allocators.count;
	for (size_t place = 2; place < count_places(survey); place += 2) {
		if (!sums[place].slabs && !sums[place + 1].slabs)
			return true;
	}
	return false;
}

// Takes `part` out of `*whole`, and the same proportion out of `*rest`.
static uint64_t take_share(uint64_t part, uint64_t *whole, uint64_t *rest)
{
	uint64_t share = *rest;
	if (part < *whole)
		share = CH_MIN((uint64_t)((double)*rest * ((double)part / (double)*whole)), *rest);
	*whole -= part;
	*rest -= share;
	return share;
}

// Which slab an object lies in is not known, so each slab of a pool gets as much as any other.
static struct ch_view *folded_view(const struct survey *survey, const struct ch_snapshot *base,
                                   struct sums *all)
{
	struct ch_view *view = ch_view_of_no_rows(base);
	CH_FOR_EACH (original, &base->rows) {
		struct ch_row row = *original;
		struct sums *sums = &all[place_of(survey, base, row.pool, false)];
		if (row.objects)
			row.tally.bytes = 0;
		else if (row.pool && row.tally.count)
			row.tally.bytes += take_share(row.tally.count, &sums->slabs, &sums->object_bytes);
		row.waste = row.pool ? 0 : row.waste;
		row.pool = 0;
		row.objects = 0;
		CH_PUSH(&view->snapshot.rows, row);
	}
	return view;
}

// A pool that doubles may gain as much slack as it gains objects. Pages that were never touched
// are no growth.
static uint64_t unexplained_slack(const struct sums *first, const struct sums *sums)
{
	int64_t growth = (int64_t)(sums->bytes - first->bytes);
	int64_t in_use = growth - (int64_t)(sums->slack - first->slack);
	if (sums->has_used)
		growth = CH_MIN(growth, (int64_t)(sums->used - first->used));
	if (growth <= 0 || in_use > growth / 2)
		return 0;
	return CH_MIN((uint64_t)(growth - 2 * CH_MAX(in_use, 0)), sums->slack);
}

static struct ch_view *view_in_use(const struct survey *survey, const struct ch_snapshot *base,
                                   const struct sums *all)
{
	CH_AUTO_FREE uint64_t *slack = ch_alloc(count_places(survey), sizeof(*slack));
	CH_AUTO_FREE uint64_t *kept = ch_alloc(count_places(survey), sizeof(*kept));
	for (size_t place = 0; place < count_places(survey); place++) {
		slack[place] = all[place].slack;
		kept[place] = unexplained_slack(&survey->sums[0][place], &all[place]);
	}
	struct ch_view *view = ch_view_of_no_rows(base);
	for (size_t i = 0; i < ch_snapshot_row_count(base); i++) {
		struct ch_row row = *ch_snapshot_row(base, i);
		if (ch_row_is_of_slabs(&row)) {
			size_t place = place_of(survey, base, row.pool, i >= base->rows.count);
			uint64_t own = slack_of(&row);
			uint64_t share = take_share(own, &slack[place], &kept[place]);
			row.waste = CH_MIN(share, own);
			row.tally.bytes -= own - row.waste;
		}
		row.tally.count += row.objects;
		CH_PUSH(&view->snapshot.rows, row);
	}
	return view;
}

static void make_views(struct ch_pool_views *views, struct survey *survey)
{
	CH_AUTO_FREE struct sums **sums = survey->sums = ch_alloc(views->count, sizeof(*sums));
	for (size_t i = 0; i < views->count; i++) {
		sums[i] = sum_pools(survey, views->snapshots[i]);
		views->is_blind[i] = is_blind(survey, views->snapshots[i], sums[i]);
		views->are_folded |= views->is_blind[i];
	}
	for (size_t i = 0; i < views->count; i++) {
		views->views[i] = views->are_folded ? folded_view(survey, views->snapshots[i], sums[i])
		                                    : view_in_use(survey, views->snapshots[i], sums[i]);
		views->snapshots[i] = &views->views[i]->snapshot;
	}
	for (size_t i = 0; i < views->count; i++)
		free(sums[i]);
}

struct ch_pool_views *ch_pool_views_create(const struct ch_snapshot *const *snapshots, size_t count)
{
	struct ch_pool_views *views = CH_NEW(struct ch_pool_views);
	*views = (struct ch_pool_views){.count = count,
	                                .snapshots = ch_alloc(count, sizeof(*views->snapshots)),
	                                .views = ch_alloc(count, sizeof(*views->views)),
	                                .is_blind = ch_alloc(count, sizeof(bool))};
	struct survey survey = {0};
	for (size_t i = 0; i < count; i++) {
		const struct ch_snapshot *snapshot = views->snapshots[i] = snapshots[i];
		for (size_t row = 0; row < ch_snapshot_row_count(snapshot); row++)
			ch_names_add(&survey.names,
			             ch_snapshot_text(snapshot, ch_snapshot_row(snapshot, row)->pool));
	}
	if (survey.names.strings.count)
		make_views(views, &survey);
	ch_names_release(&survey.names);
	return views;
}

void ch_pool_views_destroy(struct ch_pool_views *views)
{
	if (!views)
		return;
	for (size_t i = 0; i < views->count; i++)
		ch_view_destroy(views->views[i]);
	free(views->views);
	free(views->snapshots);
	free(views->is_blind);
	free(views);
}
