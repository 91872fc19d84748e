#include "src/engine/describe/explain.h"

#include "src/engine/describe/shape.h"
#include "src/engine/describe/shape_keys.h"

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

static const char *why_untried(const struct ch_section *section, bool has_met_type)
{
	if (section->kind == CH_SECTION_PREFIX)
		return "no typed pointer leads past such a prefix, in a block of the size that it gives";
	if (section->kind == CH_SECTION_LEAKED)
		return "no leaked block without a type has its size and passes `valid`";
	if (section->kind == CH_SECTION_STRIPPED)
		return "no pointer in memory without a type has that shape";
	if (section->kind == CH_SECTION_STRUCT)
		return "nothing leads to a struct of that name, or the debug information defines it";
	if (section->kind == CH_SECTION_OBJECT)
		return "no block passes `valid`, and has that header and size";
	if (section->kind == CH_SECTION_PART)
		return "no description that applied leads to that part";
	return has_met_type ? "the heap leads to no value of that type, or its size is not known"
	                    : "no variable or block leads to a type of that name";
}

// A shape may suit a type, and still be wrong about each of its values.
static const char *problem_of(struct ch_type_catalog *catalog,
                              const struct ch_application *application)
{
	if (application->problem || !application->type)
		return application->problem;
	const struct ch_container *layout = ch_catalog_facts(catalog, application->type)->layout;
	if (!layout || layout->section != application->section || !layout->findings ||
	    !*layout->findings || *layout->findings & CH_FOUND_FIT)
		return NULL;
	return *layout->findings & CH_FOUND_OTHER_SIZE
	           ? "it never leads to the start of a block of the size that it gives"
	           : "it never gives a length within its capacity, and a capacity that could be real";
}

void ch_catalog_explain(struct ch_type_catalog *catalog, ch_description_uses *outcomes)
{
	CH_AUTO_MAP met = {0};
	CH_AUTO_MAP tried = {0};
	ch_description_uses all = {0};
	CH_FOR_EACH (application, &catalog->applications) {
		const struct ch_section *section = application->section;
		ch_map_add(&met, (uintptr_t)section);
		if (application->is_provisional && ch_shape_setting(section))
			continue;
		ch_map_add(&tried, (uintptr_t)section);
		CH_PUSH(&all, (struct ch_description_use){
		                  section, application->type ? ch_type_name(application->type) : NULL,
		                  problem_of(catalog, application), ch_catalog_is_users(catalog, section)});
	}
	CH_FOR_EACH (section, &catalog->users->sections) {
		bool has_subject = section->subject != NULL;
		bool has_met_type = ch_map_get(&met, (uintptr_t)section).number;
		if (has_subject && !ch_map_get(&tried, (uintptr_t)section).number)
			CH_PUSH(&all, (struct ch_description_use){section, NULL,
			                                          why_untried(section, has_met_type), true});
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
