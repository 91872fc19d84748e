#include "src/render/json/leaks.h"

#include "src/render/json/json.h"

static json_t *json_leak(const struct ch_leak *group)
{
	json_t *row = ch_json_row(group->name, group->total);
	json_t *samples = json_array(), *holds = json_array();
	for (size_t i = 0; i < CH_SAMPLES && group->samples[i]; i++)
		json_array_append_new(samples, ch_json_address(group->samples[i]));
	CH_FOR_EACH (part, &group->holds)
		json_array_append_new(holds, ch_json_mixed_row(part->type, part->tally));
	json_object_update_new(row, json_pack("{ss? so so so so}", "type", group->type, "direct",
	                                      ch_json_tally(group->direct), "indirect",
	                                      ch_json_tally(group->indirect), "samples", samples,
	                                      "holds", holds));
	if (group->pooled.count)
		json_object_set_new(row, "pooled", ch_json_tally(group->pooled));
	return row;
}

json_t *ch_json_leak_rows(const struct ch_display *display, const struct ch_leaks *leaks)
{
	json_t *rows = json_array();
	for (size_t i = 0; i < ch_display_limit(display, leaks->groups.count); i++)
		json_array_append_new(rows, json_leak(&leaks->groups.items[i]));
	return rows;
}

json_t *ch_json_leaks(const struct ch_display *display, const struct ch_leak_report *report)
{
	const struct ch_leaks *leaks = report->leaks;
	json_t *result = ch_json_totals(display, report->snapshot), *patterns = json_array();
	bool has_verdict = report->totals.has_verdict;
	ch_json_set_tally(result, "leaked", has_verdict, leaks->total);
	ch_json_set_tally(result, "direct", has_verdict, leaks->direct);
	ch_json_set_tally(result, "indirect", has_verdict, leaks->indirect);
	ch_json_set_tally(result, "pooled_leaked", has_verdict && report->totals.knows_pools,
	                  leaks->pooled);
	ch_json_set_tally(result, "suppressed", has_verdict, leaks->suppressed);
	if (has_verdict && report->suppressions) {
		CH_FOR_EACH (line, report->suppressions)
			json_array_append_new(patterns, ch_json_row(line->pattern, line->suppressed));
	}
	json_object_set_new(result, "suppressions", patterns);
	json_object_set_new(result, "rows", ch_json_leak_rows(display, leaks));
	return result;
}
