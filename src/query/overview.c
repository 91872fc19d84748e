#include "src/query/overview.h"

struct ch_overview *ch_overview_create(const struct ch_snapshot *const *snapshots, size_t count,
                                       enum ch_key key)
{
	struct ch_overview *overview = CH_NEW(struct ch_overview);
	const struct ch_snapshot *last = overview->snapshot = snapshots[count - 1];
	struct ch_totals totals = ch_totals_of(last);
	if (count > 1)
		overview->diff = ch_diff_create(snapshots, count, key);
	if (totals.has_blocks && key != CH_KEY_SITE) {
		// An input without a heap is no baseline: all would seem to have grown.
		size_t skipped = count > 1 && !ch_totals_of(snapshots[0]).has_heap;
		overview->owners =
		    ch_tree_create(snapshots + skipped, count - skipped, (struct ch_filter){0});
	}
	if (totals.has_blocks)
		overview->types = ch_top_create(last, (struct ch_top_query){.key = CH_KEY_TYPE});
	if (last->outside_rows.count)
		overview->pool_owners = ch_top_create(last, (struct ch_top_query){.key = CH_KEY_OWNER});
	if (totals.has_verdict)
		overview->leaks = ch_leaks_create(last, &(ch_suppressions){0});
	if (last->sites.is_known) {
		size_t skipped = !snapshots[0]->sites.is_known;
		overview->calls =
		    ch_tree_of_calls(snapshots + skipped, count - skipped, (struct ch_filter){0},
		                     (struct ch_site_view){0}, CH_CALLERS_FIRST);
		overview->sites = ch_top_create(last, (struct ch_top_query){.key = CH_KEY_SITE});
	}
	return overview;
}

void ch_overview_destroy(struct ch_overview *overview)
{
	if (!overview)
		return;
	ch_diff_destroy(overview->diff);
	ch_tree_destroy(overview->owners);
	ch_tree_destroy(overview->calls);
	ch_top_destroy(overview->types);
	ch_top_destroy(overview->sites);
	ch_top_destroy(overview->pool_owners);
	ch_leaks_destroy(overview->leaks);
	free(overview);
}
