#include "src/query/description_report.h"

#include "src/engine/describe/explain.h"

#include <string.h>

static const char *keep(struct ch_description_report *report, const char *text)
{
	return ch_names_text(&report->names, ch_names_add_safe(&report->names, text ? text : ""));
}

static uint64_t key_of(const struct ch_description_use *use)
{
	return ch_hash_bytes(use->type, strlen(use->type));
}

struct ch_description_report *ch_description_report_create(struct ch_analysis *analysis)
{
	struct ch_description_report *report = CH_NEW(struct ch_description_report);
	ch_description_uses uses = {0};
	ch_catalog_explain(analysis->catalog, &uses);
	CH_AUTO_MAP described = {0};
	CH_FOR_EACH (use, &uses) {
		if (use->type && !use->problem)
			ch_map_add(&described, key_of(use));
	}
	CH_FOR_EACH (use, &uses) {
		// Each library and version has its own, and all but one of them fail.
		if (!use->is_users && use->problem && use->type &&
		    ch_map_get(&described, key_of(use)).number)
			continue;
		CH_PUSH(&report->rows, (struct ch_description_row){
		                           .file = keep(report, use->section->path),
		                           .line = use->section->line,
		                           .subject = keep(report, use->section->subject),
		                           .type = keep(report, use->type),
		                           .problem = keep(report, use->problem),
		                           .is_built_in = !use->is_users,
		                       });
	}
	CH_ARRAY_RELEASE(&uses);
	return report;
}

void ch_description_report_destroy(struct ch_description_report *report)
{
	if (!report)
		return;
	CH_ARRAY_RELEASE(&report->rows);
	ch_names_release(&report->names);
	free(report);
}
