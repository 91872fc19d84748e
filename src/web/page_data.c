#include "src/web/page_data.h"

#include "src/query/signature.h"
#include "src/render/json/diff.h"
#include "src/render/json/frag.h"
#include "src/render/json/info.h"
#include "src/render/json/json.h"
#include "src/render/json/leaks.h"
#include "src/render/json/piles.h"
#include "src/render/json/top.h"
#include "src/web/page.h"
#include "src/web/page_stacks.h"

#include <string.h>

static json_t *json_sites(const struct ch_display *display, const struct ch_overview *overview)
{
	json_t *sites = json_pack("{so so}", "rows", ch_json_top_rows(display, overview->sites), "tree",
	                          ch_page_tree(overview->calls));
	ch_json_set_site_basis(sites, overview->snapshot, overview->sites->query.sites);
	return sites;
}

static json_t *json_crash(const struct ch_snapshot *snapshot)
{
	if (!ch_is_crash(snapshot))
		return json_null();
	CH_AUTO_FREE char *title = ch_signature_of(snapshot).title;
	return json_pack("{so so}", "title", ch_json_text(title), "signal_name",
	                 ch_json_text(snapshot->signal ? strsignal((int)snapshot->signal) : NULL));
}

static json_t *json_leak_sites(const struct ch_display *display, const struct ch_overview *overview)
{
	if (!overview->leaks || !overview->sites)
		return json_null();
	CH_AUTO(ch_leaks) *leaks = ch_leaks_create(overview->snapshot, &(ch_suppressions){0});
	ch_leaks_group_by_site(leaks, overview->snapshot, overview->sites->query.sites);
	return ch_json_leak_rows(display, leaks);
}

json_t *ch_page_data(struct ch_display display, const struct ch_overview *overview,
                     const ch_words *paths)
{
	display.most_rows = SIZE_MAX;
	json_t *data = ch_json_process(&display, overview->snapshot), *inputs = json_array();
	CH_FOR_EACH (path, paths)
		json_array_append_new(inputs, ch_json_text(ch_base_name(*path)));
	json_object_set_new(data, "inputs", inputs);
	json_object_set_new(data, "crash", json_crash(overview->snapshot));
	json_object_set_new(data, "stacks", ch_page_stacks(overview->snapshot));
	json_object_set_new(data, "owners",
	                    overview->owners ? ch_page_tree(overview->owners) : json_null());
	json_object_set_new(
	    data, "types", overview->types ? ch_json_top_rows(&display, overview->types) : json_null());
	json_object_set_new(data, "outside",
	                    overview->pool_owners
	                        ? json_pack("{so so}", "owners",
	                                    ch_json_top_outside(&display, overview->pool_owners),
	                                    "types", ch_json_top_outside(&display, overview->types))
	                        : json_null());
	json_object_set_new(data, "leaks",
	                    overview->leaks ? ch_json_leak_rows(&display, overview->leaks)
	                                    : json_null());
	json_object_set_new(data, "leak_sites", json_leak_sites(&display, overview));
	json_object_set_new(data, "sites",
	                    overview->sites ? json_sites(&display, overview) : json_null());
	json_object_set_new(data, "fragmentation", ch_json_fragmentation(&display, overview->snapshot));
	const struct ch_diff *diff = overview->diff;
	json_object_set_new(data, "diff", diff ? ch_json_diff(&display, diff) : json_null());
	json_object_set_new(data, "piles", diff ? json_array() : ch_json_piles(overview->snapshot));
	json_object_set_new(data, "growth",
	                    diff ? json_integer((json_int_t)diff->growth) : json_null());
	json_object_set_new(data, "served", json_null());
	return data;
}
