#include "src/render/json/diff.h"

#include "src/render/diff_wording.h"
#include "src/render/json/block.h"
#include "src/render/json/json.h"
#include "src/render/wording.h"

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
	if (change->objects)
		json_object_set_new(object, "objects_delta", json_integer(change->objects));
	if (ch_diff_has_trends(diff)) {
		json_t *series = json_array();
		for (size_t i = 0; i < diff->count; i++)
			json_array_append_new(series, json_integer(change->bytes[i]));
		json_object_set_new(object, "bytes_series", series);
		set_trend(diff, object, change->trend);
	}
	return object;
}

static json_t *json_deltas(const ch_named_deltas *list)
{
	json_t *rows = json_array();
	CH_FOR_EACH (item, list) {
		json_t *row = json_pack("{so}", "name", ch_json_text(item->name));
		set_delta(row, item->delta);
		json_array_append_new(rows, row);
	}
	return rows;
}

static json_t *json_doubt(enum ch_reason reason)
{
	struct ch_reason_words words = ch_reason_words[reason];
	return words.code ? json_pack("{ss ss ss}", "code", words.code, "why", words.why, "remedy",
	                              words.remedy)
	                  : json_null();
}

static json_t *json_source(struct ch_source_line source)
{
	return *source.file ? json_pack("{so so}", "file", ch_json_text(source.file), "line",
	                                ch_json_unless_zero(source.line))
	                    : json_null();
}

static json_t *json_suspect(const struct ch_diff *diff, const struct ch_suspect *suspect)
{
	json_t *object = json_pack("{ss}", "name", suspect->name);
	set_delta(object, suspect->delta);
	ch_json_set_declaration(object, suspect->declared_type, suspect->declaration.file,
	                        suspect->declaration.line);
	set_trend(diff, object, suspect->trend);
	bool is_heap = suspect->node;
	json_object_set_new(object, "kind", json_string(ch_suspect_kind_names[suspect->kind]));
	json_object_set_new(object, "confidence", json_string(ch_suspect_confidence(suspect)));
	json_object_set_new(object, "doubt", json_doubt(suspect->reason));
	json_object_set_new(object, "growth", json_integer((json_int_t)suspect->weight));
	json_object_set_new(object, "mapped_delta",
	                    is_heap ? json_null() : json_integer(suspect->extent.mapped));
	json_object_set_new(object, "used_delta",
	                    is_heap ? json_null() : json_integer(suspect->extent.used));
	json_object_set_new(object, "source", json_source(suspect->source));
	json_object_set_new(object, "library", ch_json_text(suspect->library));
	json_object_set_new(object, "pool", ch_json_text(suspect->pool));
	json_object_set_new(object, "site", ch_json_text(suspect->site));
	json_object_set_new(object, "grew", json_deltas(&suspect->grew));
	json_object_set_new(object, "pinned_by", json_deltas(&suspect->pinners));
	return object;
}

static json_t *json_extent_delta(const struct ch_footprint *footprint, struct ch_extent_delta delta)
{
	return json_pack("{sI so}", "bytes_delta", (json_int_t)delta.mapped, "used_delta",
	                 footprint->has_used ? json_integer(delta.used) : json_null());
}

static json_t *json_footprint(const struct ch_diff *diff)
{
	const struct ch_footprint *footprint = &diff->footprint;
	if (!footprint->is_known)
		return json_null();
	json_t *memory = json_pack("{so}", "total", json_extent_delta(footprint, footprint->total));
	for (enum ch_use use = 0; use < CH_USE_COUNT; use++)
		json_object_set_new(memory, ch_use_names[use].key,
		                    diff->has_heap || use > CH_USE_UNWALKED
		                        ? json_extent_delta(footprint, footprint->uses[use])
		                        : json_null());
	json_object_set_new(memory, "shared",
	                    footprint->has_used
	                        ? json_extent_delta(footprint, footprint->parts[CH_PART_SHARED])
	                        : json_null());
	return memory;
}

static json_t *json_hints(const struct ch_diff *diff)
{
	json_t *hints = json_array();
	CH_FOR_EACH (hint, &diff->hints) {
		struct ch_tally gain = {CH_MAX(hint->delta.count, 0), hint->delta.bytes};
		json_array_append_new(hints, ch_json_row(hint->name, gain));
	}
	return hints;
}

static json_t *json_rows(const struct ch_display *display, const struct ch_diff *diff,
                         const ch_changes *changes)
{
	json_t *rows = json_array();
	for (size_t i = 0; i < ch_display_limit(display, changes->count); i++) {
		const struct ch_change *row = &changes->items[i];
		json_array_append_new(rows, set_change(diff, json_pack("{ss}", "name", row->name), row));
	}
	return rows;
}

json_t *ch_json_diff(const struct ch_display *display, const struct ch_diff *diff)
{
	json_t *result = ch_json_result(display), *suspects = json_array();
	CH_FOR_EACH (suspect, &diff->suspects)
		json_array_append_new(suspects, json_suspect(diff, suspect));
	json_t *rows = json_rows(display, diff, &diff->rows);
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
	bool knows_pools = diff->has_heap && diff->knows_pools;
	json_object_set_new(result, "pooled",
	                    knows_pools ? set_change(diff, json_object(), &diff->pooled) : json_null());
	json_object_set_new(
	    result, "outside",
	    knows_pools ? json_pack("{so}", "rows", json_rows(display, diff, &diff->outside_rows))
	                : json_null());
	json_object_set_new(result, "memory", json_footprint(diff));
	ch_json_set_tally(result, "moved", diff->has_heap && !diff->has_profile, diff->moved.total);
	json_object_set_new(result, "growth",
	                    diff->has_heap ? json_integer((json_int_t)diff->growth) : json_null());
	json_object_set_new(result, "suggested_hints", json_hints(diff));
	return result;
}

static json_t *json_sample(const struct ch_snapshot *snapshot, const struct ch_new_sample *sample)
{
	json_t *object = ch_json_tally(sample->all), *examples = json_array();
	for (size_t i = 0; i < sample->example_count; i++)
		json_array_append_new(examples, ch_json_block(snapshot, sample->examples[i]));
	json_object_set_new(object, "examples", examples);
	return object;
}

json_t *ch_json_with_new_blocks(json_t *result, const struct ch_diff *diff,
                                const struct ch_new_samples *samples)
{
	for (size_t i = 0; i < diff->suspects.count; i++) {
		bool is_known = diff->suspects.items[i].node && !samples->obstacle;
		json_object_set_new(json_array_get(json_object_get(result, "suspects"), i), "new_blocks",
		                    is_known ? json_sample(samples->snapshot, &samples->by_suspect[i])
		                             : json_null());
	}
	json_object_set_new(result, "new_blocks_unknown", ch_json_text(samples->obstacle));
	return result;
}
