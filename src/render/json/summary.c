#include "src/render/json/summary.h"

#include "src/render/json/account.h"
#include "src/render/json/json.h"
#include "src/render/json/piles.h"

json_t *ch_json_summary(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	json_t *result = ch_json_totals(display, snapshot), *hints = json_array();
	CH_FOR_EACH (hint, &snapshot->hint_wishes)
		json_array_append_new(hints,
		                      ch_json_row(ch_snapshot_text(snapshot, hint->member), hint->untyped));
	json_object_set_new(result, "suggested_hints", hints);
	json_object_set_new(result, "used", ch_json_used(snapshot));
	json_object_set_new(result, "piles", ch_json_piles(snapshot));
	return result;
}
