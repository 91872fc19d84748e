#include "src/render/json/why.h"

#include "src/render/json/block.h"
#include "src/render/json/json.h"

static json_t *json_holder(const struct ch_snapshot *snapshot, const struct ch_holder *holder)
{
	CH_AUTO_TEXT name = {0};
	json_t *row = ch_json_mixed_row(ch_owner_name(snapshot, holder->owner, &name), holder->tally);
	json_object_set_new(row, "steps", ch_json_steps(snapshot, &holder->path));
	json_object_set_new(row, "stack", ch_json_stack(snapshot, holder->example));
	return row;
}

json_t *ch_json_why(const struct ch_display *display, const struct ch_why *why)
{
	const struct ch_snapshot *snapshot = why->snapshot;
	json_t *result = ch_json_result(display), *paths = json_array();
	json_t *referrers = why->block == CH_NO_BLOCK
	                        ? json_null()
	                        : ch_json_referrers(display, snapshot, &why->referrers);
	CH_FOR_EACH (holder, &why->holders)
		json_array_append_new(paths, json_holder(snapshot, holder));
	json_object_set_new(result, "matched", ch_json_mixed(why->matched));
	json_object_set_new(result, "retained", ch_json_mixed(why->retained));
	json_object_update_new(result, json_pack("{so so so so}", "block",
	                                         why->slab ? ch_json_slab(snapshot, why->slab)
	                                                   : ch_json_block(snapshot, why->block),
	                                         "dominator", ch_json_block(snapshot, why->dominator),
	                                         "paths", paths, "referrers", referrers));
	json_object_set_new(result, "stack", ch_json_stack(snapshot, why->block));
	return result;
}
