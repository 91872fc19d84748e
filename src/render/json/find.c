#include "src/render/json/find.h"

#include "src/render/json/block.h"
#include "src/render/json/json.h"

json_t *ch_json_matches(const struct ch_find *find)
{
	json_t *rows = json_array();
	CH_FOR_EACH (match, &find->matches) {
		json_t *row = ch_json_block(find->snapshot, match->block);
		json_object_update_new(
		    row,
		    json_pack("{so so so}", "at",
		              ch_json_address(find->snapshot->live.address[match->block] + match->offset),
		              "encoding", ch_json_text(match->encoding), "context",
		              ch_json_text(match->context)));
		json_array_append_new(rows, row);
	}
	return rows;
}

json_t *ch_json_find(const struct ch_display *display, const struct ch_find *find)
{
	json_t *result = ch_json_result(display);
	json_object_set_new(result, "found", ch_json_tally(find->found));
	json_object_set_new(result, "rows", ch_json_matches(find));
	json_object_set_new(result, "more", json_boolean(find->matches.count < find->found.count));
	return result;
}
