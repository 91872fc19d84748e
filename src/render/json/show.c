#include "src/render/json/show.h"

#include "src/render/json/block.h"
#include "src/render/json/json.h"

static const char *const locations[] = {
    [CH_IN_LIVE_BLOCK] = "live-block", [CH_IN_FREE_BLOCK] = "free-block",
    [CH_IN_ALLOCATOR] = "allocator",   [CH_IN_VARIABLE] = "variable",
    [CH_IN_MODULE] = "module",         [CH_IN_STACK] = "stack",
    [CH_IN_MAPPING] = "mapping",       [CH_IN_NOTHING] = "unmapped",
};

json_t *ch_json_fields(const struct ch_snapshot *snapshot, const struct ch_inspection *inspection,
                       size_t skipped)
{
	json_t *fields = json_array();
	for (size_t i = skipped; i < inspection->fields.count; i++) {
		const struct ch_shown_field *field = &inspection->fields.items[i];
		json_array_append_new(
		    fields,
		    json_pack("{sI so so ss so so so}", "offset", (json_int_t)field->offset, "name",
		              ch_json_text(field->name), "type", ch_json_text(field->type), "value",
		              field->value, "target", ch_json_block(snapshot, field->target), "length",
		              field->has_length ? json_integer(field->length) : json_null(), "text",
		              ch_json_text(field->text)));
	}
	return fields;
}

static json_t *json_references(const struct ch_display *display, const struct ch_show *show)
{
	json_t *references = json_array();
	for (size_t i = 0; i < ch_display_limit(display, show->reference_count); i++)
		json_array_append_new(references,
		                      ch_json_reference(show->snapshot, show->first_reference + i));
	return references;
}

json_t *ch_json_show(const struct ch_display *display, const struct ch_show *show)
{
	const struct ch_inspection *inspection = show->inspection;
	struct ch_range extent = inspection->extent;
	bool is_mapped = inspection->location != CH_IN_NOTHING;
	json_t *result = ch_json_result(display);
	json_object_update_new(
	    result, json_pack("{so ss so so so}", "address", ch_json_address(show->address), "location",
	                      locations[inspection->location], "start",
	                      is_mapped ? ch_json_address(extent.start) : json_null(), "size",
	                      is_mapped ? json_integer(extent.end - extent.start) : json_null(), "name",
	                      ch_json_text(inspection->name)));
	json_object_update_new(result,
	                       json_pack("{so so so sb so so}", "block",
	                                 inspection->block == CH_NO_BLOCK
	                                     ? ch_json_slab(show->snapshot, show->slab)
	                                     : ch_json_block(show->snapshot, inspection->block),
	                                 "evidence", ch_json_text(inspection->evidence), "fields",
	                                 ch_json_fields(show->snapshot, inspection, 0), "more_fields",
	                                 inspection->has_more_fields, "references",
	                                 json_references(display, show), "referrers",
	                                 ch_json_referrers(display, show->snapshot, &show->referrers)));
	json_object_set_new(result, "slab", ch_json_slab(show->snapshot, show->slab));
	json_object_set_new(result, "stack", ch_json_stack(show->snapshot, inspection->block));
	return result;
}
