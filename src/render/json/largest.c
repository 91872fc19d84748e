#include "src/render/json/largest.h"

#include "src/render/json/block.h"
#include "src/render/json/json.h"

static json_t *json_children(const struct ch_snapshot *snapshot,
                             const struct ch_large_object *object)
{
	json_t *children = json_array();
	CH_FOR_EACH (child, &object->children)
		json_array_append_new(children, ch_json_large_object(snapshot, child));
	return children;
}

// All but its children.
static json_t *json_row(const struct ch_snapshot *snapshot, const struct ch_large_object *object)
{
	json_t *row = ch_json_block(snapshot, object->block), *through = json_array();
	for (size_t i = 0; i < object->passed_count; i++)
		json_array_append_new(through, ch_json_block(snapshot, object->passed[i]));
	json_t *index = object->has_index ? json_integer((json_int_t)object->index) : json_null();
	json_object_update_new(
	    row, json_pack("{so ss? so so so sb}", "retained", ch_json_tally(object->retained), "key",
	                   object->key, "key_member", ch_json_text(object->key_member), "index", index,
	                   "through", through, "has_children", (int)object->has_children));
	return row;
}

json_t *ch_json_large_object(const struct ch_snapshot *snapshot,
                             const struct ch_large_object *object)
{
	json_t *row = json_row(snapshot, object);
	json_object_set_new(row, "children", json_children(snapshot, object));
	json_object_set_new(row, "rest", ch_json_tally(object->rest));
	return row;
}

json_t *ch_json_largest(const struct ch_display *display, const struct ch_largest *largest)
{
	const struct ch_snapshot *snapshot = largest->snapshot;
	const struct ch_large_object *top = &largest->top;
	json_t *result = ch_json_totals(display, snapshot);
	json_t *block = top->block == CH_NO_BLOCK ? json_null() : json_row(snapshot, top);
	json_object_update_new(
	    result, json_pack("{so so sb so so}", "block", block, "retained",
	                      ch_json_tally(top->retained), "has_keys", (int)largest->has_keys, "rows",
	                      json_children(snapshot, top), "rest", ch_json_tally(top->rest)));
	return result;
}
