#include "src/query/show.h"

bool ch_can_show(const struct ch_analysis *analysis)
{
	return analysis->typing;
}

struct ch_show *ch_show_create_with(struct ch_analysis *analysis, uint64_t address,
                                    struct ch_inspect_options options)
{
	const struct ch_snapshot *snapshot = analysis->snapshot;
	struct ch_show *show = CH_NEW(struct ch_show);
	*show = (struct ch_show){snapshot, address,
	                         .inspection = ch_inspect_with(analysis, address, options)};
	ch_block block = show->inspection->block;
	show->slab = ch_snapshot_slab_at(snapshot, address);
	if (show->slab && block == CH_NO_BLOCK) {
		show->inspection->location = CH_IN_LIVE_BLOCK;
		show->inspection->extent = show->slab->extent;
		show->inspection->name = NULL;
	}
	if (block != CH_NO_BLOCK) {
		ch_pointers_find(snapshot, block, &show->referrers);
		show->first_reference = snapshot->edges.first[block];
		show->reference_count = snapshot->edges.first[block + 1] - show->first_reference;
	}
	return show;
}

struct ch_show *ch_show_create(struct ch_analysis *analysis, uint64_t address, size_t most_fields)
{
	return ch_show_create_with(analysis, address,
	                           (struct ch_inspect_options){.most_fields = most_fields});
}

void ch_show_destroy(struct ch_show *show)
{
	if (!show)
		return;
	ch_inspection_destroy(show->inspection);
	CH_ARRAY_RELEASE(&show->referrers);
	free(show);
}
