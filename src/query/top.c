#include "src/query/top.h"

enum ch_key ch_key_default(const struct ch_snapshot *const *snapshots, size_t count,
                           enum ch_key usual)
{
	for (size_t i = 0; i < count; i++) {
		if (snapshots[i]->sites.is_profile)
			return CH_KEY_SITE;
	}
	return usual;
}

struct ch_error *ch_key_check(const struct ch_snapshot *snapshot, enum ch_key key,
                              struct ch_site_view view, bool needs_types)
{
	const struct ch_sites *sites = &snapshot->sites;
	if (sites->is_profile && (key != CH_KEY_SITE || needs_types))
		return ch_error_create(CH_ERROR_MISSING,
		                       "a heap profile knows only which code allocated, and nothing of "
		                       "types, owners, sizes or waste; use --by site, or a dump");
	if (key == CH_KEY_SITE && !sites->is_known)
		return ch_error_create(
		    CH_ERROR_MISSING,
		    "allocation sites are not recorded in the dump of an unmodified program. To get them, "
		    "use `coreheap run --sites -- COMMAND`, load the recorder with LD_PRELOAD, or have "
		    "gperftools write a profile with HEAPPROFILE; --by owner says which variable holds "
		    "the memory. Google's TCMalloc samples them by itself, unless the program turns that "
		    "off");
	if (view.allocated && !sites->has_allocated)
		return ch_error_create(CH_ERROR_MISSING,
		                       "only the blocks in use were recorded, so --allocated has no data");
	return NULL;
}

static struct ch_groups *groups_of(const struct ch_snapshot *snapshot, struct ch_top_query query)
{
	struct ch_groups *groups =
	    query.by_root ? ch_groups_of_roots(snapshot) : ch_groups_create(snapshot, query.key);
	if (query.by_waste)
		ch_groups_rank_by_waste(groups);
	return groups;
}

struct ch_top *ch_top_create(const struct ch_snapshot *snapshot, struct ch_top_query query)
{
	struct ch_top *top = CH_NEW(struct ch_top);
	*top = (struct ch_top){.snapshot = snapshot, .query = query};
	if (query.key == CH_KEY_SITE) {
		top->sites = ch_site_table_create(snapshot, query.sites);
		if (query.by_blocks)
			ch_site_table_rank_by_blocks(top->sites);
		return top;
	}
	top->groups = groups_of(snapshot, query);
	if (snapshot->outside_rows.count && query.key != CH_KEY_SIZE) {
		top->outside_view = ch_view_of_outside(snapshot);
		top->outside = groups_of(&top->outside_view->snapshot, query);
	}
	return top;
}

void ch_top_destroy(struct ch_top *top)
{
	if (!top)
		return;
	ch_groups_destroy(top->groups);
	ch_groups_destroy(top->outside);
	ch_view_destroy(top->outside_view);
	ch_site_table_destroy(top->sites);
	free(top);
}
