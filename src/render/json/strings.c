#include "src/render/json/strings.h"

#include "src/query/totals.h"
#include "src/render/json/json.h"

static json_t *json_owners(const struct ch_snapshot *snapshot, const ch_string_owners *owners)
{
	json_t *rows = json_array();
	CH_AUTO_TEXT path = {0};
	CH_FOR_EACH (owner, owners) {
		json_t *row = ch_json_row(ch_owner_name(snapshot, owner->row->owner, &path), owner->copies);
		json_object_set_new(row, "type", json_string(ch_row_type(snapshot, owner->row)));
		json_array_append_new(rows, row);
	}
	return rows;
}

json_t *ch_json_duplicates(const struct ch_strings *strings)
{
	const struct ch_snapshot *snapshot = strings->snapshot;
	json_t *rows = json_array();
	CH_FOR_EACH (row, &strings->rows)
		json_array_append_new(
		    rows, json_pack("{ss sb sI ss sI sI sI so so}", "text", row->text, "cut", row->is_cut,
		                    "length", (json_int_t)row->length, "encoding", row->encoding, "copies",
		                    (json_int_t)row->copies.count, "bytes", (json_int_t)row->copies.bytes,
		                    "wasted", (json_int_t)row->wasted, "example",
		                    ch_json_address(snapshot->live.address[row->example]), "owners",
		                    json_owners(snapshot, &row->owners)));
	return json_pack("{so so sI so so}", "strings", ch_json_tally(strings->all), "wasted",
	                 ch_json_tally(strings->wasted), "duplicated", (json_int_t)strings->duplicated,
	                 "rows", rows, "owners", json_owners(snapshot, &strings->owners));
}

json_t *ch_json_strings(const struct ch_display *display, const struct ch_strings *strings)
{
	json_t *result = ch_json_result(display);
	json_object_update_new(result, ch_json_duplicates(strings));
	json_object_set_new(result, "more", json_boolean(strings->rows.count < strings->duplicated));
	return result;
}
