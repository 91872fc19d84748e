#include "src/render/json/diff.h"

#include "src/render/json/json.h"

static void set_delta(json_t *object, struct ch_delta delta)
{
	json_object_set_new(object, "count_delta", json_integer(delta.count));
	json_object_set_new(object, "bytes_delta", json_integer(delta.bytes));
}

static void set_trend(const struct ch_diff *diff, json_t *object, enum ch_trend trend)
{
	json_object_set_new(object, "trend",
	                    ch_json_text(ch_diff_has_trends(diff) ? ch_trend_name(trend) : NULL));
}

static json_t *set_change(const struct ch_diff *diff, json_t *object,
                          const struct ch_change *change)
{
	json_object_set_new(object, "old", ch_json_tally(change->before));
	json_object_set_new(object, "new", ch_json_tally(change->after));
	set_delta(object, change->delta);
	if (ch_diff_has_trends(diff)) {
		json_t *series = json_array();
		for (size_t i = 0; i < diff->count; i++)
			json_array_append_new(series, json_integer(change->bytes[i]));
		json_object_set_new(object, "bytes_series", series);
		set_trend(diff, object, change->trend);
	}
	return object;
}

static json_t *json_suspect(const struct ch_diff *diff, const struct ch_suspect *suspect)
{
	const struct ch_tree_node *node = suspect->node;
	json_t *object = json_pack("{ss}", "name", node->path);
	set_delta(object, suspect->delta);
	ch_json_set_declaration(object, node->declared_type, node->file, node->line);
	set_trend(diff, object, suspect->trend);
	return object;
}

json_t *ch_json_diff(const struct ch_display *display, const struct ch_diff *diff)
{
	json_t *result = ch_json_result(display), *suspects = json_array(), *rows = json_array();
	CH_FOR_EACH (suspect, &diff->suspects)
		json_array_append_new(suspects, json_suspect(diff, suspect));
	for (size_t i = 0; i < ch_display_limit(display, diff->rows.count); i++) {
		const struct ch_change *row = &diff->rows.items[i];
		json_array_append_new(rows, set_change(diff, json_pack("{ss}", "name", row->name), row));
	}
	bool is_live = diff->has_heap && !diff->kind;
	json_t *live = is_live ? json_object() : json_null();
	if (diff->kind)
		json_object_set_new(result, "measure", json_string(diff->kind->measure));
	if (is_live)
		set_delta(live, diff->live.delta);
	json_object_update_new(result, json_pack("{so so ss so}", "live", live, "suspects", suspects,
	                                         "by", ch_key_names[diff->key], "rows", rows));
	json_object_set_new(result, "total",
	                    diff->has_heap ? set_change(diff, json_object(), &diff->live)
	                                   : json_null());
	return result;
}
