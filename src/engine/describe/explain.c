#include "src/engine/describe/explain.h"

static int compare_subjects(const struct ch_description_use *a, const struct ch_description_use *b)
{
	int order = CH_COMPARE(b->is_users, a->is_users);
	order = order ? order : CH_COMPARE((uintptr_t)a->section, (uintptr_t)b->section);
	return order ? order : strcmp(a->type ? a->type : "", b->type ? b->type : "");
}

// A section is bound in parts, and fails if any does. So a problem comes first.
static int by_subject(const void *left, const void *right)
{
	const struct ch_description_use *a = left, *b = right;
	int order = compare_subjects(a, b);
	return order ? order : strcmp(b->problem ? b->problem : "", a->problem ? a->problem : "");
}

static bool has_shape(const struct ch_section *section)
{
	CH_FOR_EACH (setting, &section->settings) {
		if (ch_patterns_match("buffer nodes segments value polymorphic erased", setting->key))
			return true;
	}
	return false;
}

void ch_catalog_explain(struct ch_type_catalog *catalog, ch_description_uses *outcomes)
{
	CH_AUTO_MAP tried = {0};
	ch_description_uses all = {0};
	CH_FOR_EACH (application, &catalog->applications) {
		const struct ch_section *section = application->section;
		if (application->is_provisional && has_shape(section))
			continue;
		ch_map_add(&tried, (uintptr_t)section);
		CH_PUSH(&all, (struct ch_description_use){
		                  section, application->type ? ch_type_name(application->type) : NULL,
		                  application->problem, ch_catalog_is_users(catalog, section)});
	}
	CH_FOR_EACH (section, &catalog->users->sections) {
		bool has_subject = section->subject != NULL;
		if (has_subject && !ch_map_get(&tried, (uintptr_t)section).number)
			CH_PUSH(&all, (struct ch_description_use){
			                  section, NULL, "the heap leads to nothing that it would be used for",
			                  true});
	}
	CH_SORT(&all, by_subject);
	CH_FOR_EACH (outcome, &all) {
		if (outcome == all.items || compare_subjects(outcome - 1, outcome))
			CH_PUSH(outcomes, *outcome);
	}
	CH_ARRAY_RELEASE(&all);
}

void ch_catalog_report(struct ch_type_catalog *catalog, ch_warnings *warnings)
{
	if (!catalog->users->sections.count)
		return;
	ch_description_uses outcomes = {0};
	ch_catalog_explain(catalog, &outcomes);
	CH_AUTO_MAP settled = {0};
	CH_FOR_EACH (outcome, &outcomes) {
		if (!outcome->problem)
			ch_map_add(&settled, (uintptr_t)outcome->section);
	}
	CH_FOR_EACH (outcome, &outcomes) {
		const struct ch_section *section = outcome->section;
		if (outcome->is_users && ch_map_add(&settled, (uintptr_t)section))
			ch_warn(warnings, CH_WARNING_UNUSED_HINT,
			        "%s, line %u: the description of `%s` was not used%s%s: %s",
			        ch_base_name(section->path), section->line, section->subject,
			        outcome->type ? " for " : "", outcome->type ? outcome->type : "",
			        outcome->problem);
	}
	CH_ARRAY_RELEASE(&outcomes);
}
