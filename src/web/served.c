#include "src/web/served.h"

#include "src/query/new_blocks.h"
#include "src/query/totals.h"

struct ch_error *ch_served_create(const struct ch_display *display, const struct ch_snapshot *old,
                                  struct ch_analysis *analysis, json_t *summary,
                                  struct ch_served **ret)
{
	CH_AUTO(ch_served) *served = CH_NEW(struct ch_served);
	const struct ch_snapshot *snapshot = served->snapshot = analysis->snapshot;
	served->dump = ch_can_show(analysis) ? analysis : NULL;
	served->analysis = analysis;
	pthread_mutex_init(&served->lock, NULL);
	served->display = display;
	served->summary = summary;
	CH_TRY(ch_sql_create(snapshot, CH_SQL_USUAL_MEMORY, &served->sql));
	ch_sql_read_contents(served->sql, served->dump, &served->lock);
	bool has_blocks = snapshot->edges.first && ch_totals_of(snapshot).has_blocks;
	if (has_blocks)
		served->catalog = ch_catalog_create(snapshot);
	served->why_not_new = old ? ch_new_blocks_obstacle(old, snapshot) : "there is only one input";
	if (has_blocks && !served->why_not_new)
		served->is_new = ch_new_blocks_flag(old, snapshot);
	json_object_set_new(summary, "served",
	                    json_pack("{sb sb sb ss?}", "blocks", has_blocks, "fields",
	                              has_blocks && served->dump, "new_blocks", served->is_new != NULL,
	                              "new_blocks_unknown", old ? served->why_not_new : NULL));
	*ret = CH_MOVE(served);
	return NULL;
}

void ch_served_destroy(struct ch_served *served)
{
	if (!served)
		return;
	ch_catalog_destroy(served->catalog);
	ch_object_tree_destroy(served->objects);
	free(served->is_new);
	ch_sql_destroy(served->sql);
	pthread_mutex_destroy(&served->lock);
	free(served);
}

struct ch_error *ch_served_need_blocks(const struct ch_served *served)
{
	if (served->catalog)
		return NULL;
	if (!ch_totals_of(served->snapshot).has_heap)
		return ch_error_create(CH_ERROR_MISSING, "no heap could be read");
	return ch_error_create(
	    CH_ERROR_MISSING,
	    "this input has no blocks; serve a dump, or a snapshot made with `snap --graph`");
}

struct ch_error *ch_served_need_dump(const struct ch_served *served)
{
	return served->dump ? ch_served_need_blocks(served)
	                    : ch_error_create(CH_ERROR_MISSING, "only a dump holds memory contents");
}
