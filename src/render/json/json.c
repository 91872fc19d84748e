#include "src/render/json/json.h"

#include "src/query/groups.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

json_t *ch_json_result(const struct ch_display *display)
{
	json_t *warnings = json_array();
	CH_FOR_EACH (warning, &display->log->warnings)
		json_array_append_new(
		    warnings, json_pack("{ss ss}", "code", warning->code, "message", warning->message));
	json_t *result = json_pack("{si sb so}", "schema", 1, "complete", !display->log->is_partial,
	                           "warnings", warnings);
	const struct ch_pause *pause = display->pause;
	if (pause->pid)
		json_object_set_new(result, "pause",
		                    json_pack("{sI sI sI sI}", "pid", (json_int_t)pause->pid,
		                              "microseconds", (json_int_t)pause->microseconds, "threads",
		                              (json_int_t)pause->threads, "bytes",
		                              (json_int_t)pause->bytes));
	return result;
}

void ch_json_set_tally(json_t *object, const char *key, bool is_known, struct ch_tally tally)
{
	json_object_set_new(object, key, is_known ? ch_json_tally(tally) : json_null());
}

json_t *ch_json_totals(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	json_t *result = ch_json_result(display), *allocators = json_array();
	CH_FOR_EACH (allocator, &snapshot->allocators)
		json_array_append_new(allocators, json_string(ch_snapshot_text(snapshot, allocator->name)));
	json_object_set_new(result, "allocators", allocators);
	struct ch_totals totals = ch_totals_of(snapshot);
	ch_json_set_tally(result, "live", totals.has_heap, totals.live);
	ch_json_set_tally(result, "pooled", totals.knows_pools, totals.pooled);
	ch_json_set_tally(result, "free", totals.has_blocks, totals.free);
	ch_json_set_tally(result, "leaked", totals.has_verdict, totals.leaked);
	ch_json_set_tally(result, "typed", totals.has_blocks, totals.typed);
	ch_json_set_tally(result, "stack_only", snapshot->has_stack_only, snapshot->stack_only);
	return result;
}

json_t *ch_json_tally(struct ch_tally tally)
{
	return json_pack("{sI sI}", "count", (json_int_t)tally.count, "bytes", (json_int_t)tally.bytes);
}

json_t *ch_json_with_objects(json_t *object, uint64_t objects)
{
	if (objects)
		json_object_set_new(object, "objects", json_integer((json_int_t)objects));
	return object;
}

json_t *ch_json_mixed(struct ch_mixed_tally tally)
{
	return ch_json_with_objects(ch_json_tally((struct ch_tally){tally.count, tally.bytes}),
	                            tally.objects);
}

json_t *ch_json_mixed_row(const char *name, struct ch_mixed_tally tally)
{
	return ch_json_with_objects(ch_json_row(name, (struct ch_tally){tally.count, tally.bytes}),
	                            tally.objects);
}

json_t *ch_json_address(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

json_t *ch_json_unless_zero(uint32_t number)
{
	return number ? json_integer(number) : json_null();
}

json_t *ch_json_text(const char *text)
{
	if (!text || !*text)
		return json_null();
	CH_AUTO_TEXT safe = {0};
	ch_text_add_safe(&safe, text, strlen(text));
	return json_string(ch_text_string(&safe));
}

json_t *ch_json_row(const char *name, struct ch_tally tally)
{
	json_t *row = json_pack("{so}", "name", *name ? ch_json_text(name) : json_string(""));
	json_object_update_new(row, ch_json_tally(tally));
	return row;
}

void ch_json_set_declaration(json_t *object, const char *type, const char *file, uint32_t line)
{
	json_object_set_new(object, "declared_type", ch_json_text(type));
	json_object_set_new(object, "file", ch_json_text(file));
	json_object_set_new(object, "line", line ? json_integer(line) : json_null());
}

void ch_json_print(json_t *result)
{
	json_dumpf(result, stdout, JSON_INDENT(2));
	putchar('\n');
	json_decref(result);
}

void ch_json_set_site_basis(json_t *result, const struct ch_snapshot *snapshot,
                            struct ch_site_view sites)
{
	json_int_t period = (json_int_t)snapshot->sites.sampling_period;
	struct ch_totals totals = ch_totals_of(snapshot);
	const char *measure = sites.allocated ? "allocated" : "in_use";
	if (totals.kind)
		json_object_set_new(result, "total", ch_json_tally(totals.measured));
	json_object_update_new(
	    result, json_pack("{ss ss so}", "by", ch_key_names[CH_KEY_SITE], "measure",
	                      totals.kind ? totals.kind->measure : measure, "sampling_period",
	                      period ? json_integer(period) : json_null()));
	ch_json_set_tally(result, "allocated", snapshot->sites.has_allocated, totals.allocated);
}

json_t *ch_json_with_output(json_t *result, const char *path)
{
	json_object_set_new(result, "output", ch_json_text(path));
	return result;
}
