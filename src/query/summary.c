#include "src/query/summary.h"

struct ch_summary *ch_summary_create(const struct ch_snapshot *snapshot)
{
	struct ch_summary *summary = CH_NEW(struct ch_summary);
	summary->snapshot = snapshot;
	summary->piles = ch_piles_create(snapshot);
	if (ch_totals_of(snapshot).has_blocks) {
		summary->roots =
		    ch_top_create(snapshot, (struct ch_top_query){.key = CH_KEY_OWNER, .by_root = true});
		summary->types = ch_top_create(snapshot, (struct ch_top_query){.key = CH_KEY_TYPE});
	}
	if (snapshot->sites.is_known || snapshot->sites.is_profile)
		summary->sites = ch_top_create(snapshot, (struct ch_top_query){.key = CH_KEY_SITE});
	return summary;
}

void ch_summary_destroy(struct ch_summary *summary)
{
	if (!summary)
		return;
	ch_top_destroy(summary->roots);
	ch_top_destroy(summary->types);
	ch_top_destroy(summary->sites);
	ch_piles_destroy(summary->piles);
	free(summary);
}
