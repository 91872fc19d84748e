#include "src/render/json/piles.h"

#include "src/render/account_wording.h"
#include "src/render/diff_wording.h"
#include "src/render/json/json.h"

json_t *ch_json_piles(const struct ch_snapshot *snapshot)
{
	CH_AUTO(ch_piles) *piles = ch_piles_create(snapshot);
	json_t *rows = json_array();
	CH_FOR_EACH (pile, &piles->list) {
		json_t *row = ch_json_row(pile->name, pile->tally);
		ch_json_set_declaration(row, pile->declared_type, pile->source.file, pile->source.line);
		json_object_update_new(
		    row, json_pack("{ss sI so so}", "kind", ch_suspect_kind_names[pile->kind], "whole",
		                   (json_int_t)piles->whole, "confidence",
		                   ch_json_text(ch_confidence_keys[pile->confidence]), "main_type",
		                   *pile->type ? ch_json_row(pile->type, pile->of_type) : json_null()));
		json_array_append_new(rows, row);
	}
	return rows;
}
