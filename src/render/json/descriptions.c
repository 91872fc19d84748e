#include "src/render/json/descriptions.h"

json_t *ch_json_descriptions(const struct ch_display *display,
                             const struct ch_description_report *report)
{
	json_t *result = ch_json_result(display), *rows = json_array();
	for (size_t i = 0; i < ch_display_limit(display, report->rows.count); i++) {
		const struct ch_description_row *row = &report->rows.items[i];
		json_array_append_new(rows, json_pack("{ss si sb so so sb so}", "file", row->file, "line",
		                                      (int)row->line, "built_in", row->is_built_in,
		                                      "subject", ch_json_text(row->subject), "type",
		                                      ch_json_text(row->type), "applied", !*row->problem,
		                                      "reason", ch_json_text(row->problem)));
	}
	json_object_set_new(result, "rows", rows);
	return result;
}
