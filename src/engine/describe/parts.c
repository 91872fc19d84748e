#include "src/engine/describe/parts.h"

struct part_list {
	struct ch_container_part items[CH_MOST_PARTS];
	unsigned count;
};

static const char *const series_keys[] = {[CH_SERIES_LINKS] = "link",
                                          [CH_SERIES_ELEMENTS] = "elements",
                                          [CH_SERIES_KEYS] = "keys",
                                          [CH_SERIES_VALUES] = "values",
                                          [CH_SERIES_WORDS] = "words"};

// Adds the part to the list if it is new there.
static unsigned number_of(struct ch_binding *binding, const char *name, struct part_list *parts)
{
	for (unsigned i = 0; i < parts->count; i++) {
		if (strcmp(parts->items[i].section->subject, name) == 0)
			return i;
	}
	if (parts->count == CH_MOST_PARTS)
		return ch_binding_fail(binding, "a container has at most %d parts", CH_MOST_PARTS);
	CH_FOR_EACH (section, &binding->catalog->sections) {
		if ((*section)->kind == CH_SECTION_PART && strcmp((*section)->subject, name) == 0) {
			parts->items[parts->count].section = *section;
			return parts->count++;
		}
	}
	return ch_binding_fail(binding, "there is no [part %s]", name);
}

static struct ch_series bind_series(struct ch_binding *binding, const struct ch_setting *setting,
                                    enum ch_series_kind kind, const struct ch_element *element,
                                    struct part_list *parts)
{
	const struct ch_formula *list[3] = {0};
	ch_expressions_bind(binding, setting->value, kind == CH_SERIES_LINKS ? 3 : 2, list);
	struct ch_series series = {kind, list[0], list[1], list[2], NULL, 0};
	if (setting->condition)
		series.condition = ch_expression_bind(binding, setting->condition);
	if (kind == CH_SERIES_LINKS && !(series.target = number_of(binding, setting->argument, parts)))
		ch_binding_fail(binding, "a link cannot lead to `%s`, which is the container itself",
		                setting->argument);
	// A set's keys are its elements.
	if (kind == CH_SERIES_KEYS && !element->key)
		series.kind = CH_SERIES_VALUES;
	if (kind != CH_SERIES_LINKS && kind != CH_SERIES_WORDS && !element->value)
		ch_binding_fail(binding, "`%s` needs `of`", setting->key);
	return series;
}

static const struct ch_formula *bind_key(struct ch_binding *binding,
                                         const struct ch_section *section, const char *key)
{
	const struct ch_setting *setting = ch_setting_of(section, key);
	return setting ? ch_expression_bind(binding, setting->value) : NULL;
}

static uint64_t bind_offset(struct ch_binding *binding, const struct ch_section *section,
                            const char *key)
{
	const struct ch_setting *setting = ch_setting_of(section, key);
	uint64_t value = 0;
	if (setting && ch_constant_bind(binding, setting->value, &value) && value > UINT32_MAX)
		ch_binding_fail(binding, "`%s` is too large", key);
	return value;
}

static void bind_part(struct ch_binding *binding, const struct ch_element *element,
                      struct part_list *parts, struct ch_container_part *part)
{
	const struct ch_section *section = part->section;
	const struct ch_setting *called = ch_setting_of(section, "called");
	part->name =
	    ch_catalog_part_name(binding->catalog, binding->type, called ? called->value : "node");
	part->size = bind_key(binding, section, "size");
	part->valid = bind_key(binding, section, "valid");
	part->waste = bind_key(binding, section, "waste");
	part->hook = bind_offset(binding, section, "hook");
	part->slack = bind_offset(binding, section, "slack");
	if (!part->size && part != parts->items)
		ch_binding_fail(binding, "[part %s] needs `size`", section->subject);
	CH_ARRAY(struct ch_series) all = {0};
	CH_FOR_EACH (setting, &section->settings) {
		for (size_t kind = 0; kind < CH_LENGTH(series_keys); kind++) {
			if (strcmp(setting->key, series_keys[kind]) != 0)
				continue;
			struct ch_series series = bind_series(binding, setting, kind, element, parts);
			CH_PUSH(&all, series);
		}
	}
	part->series_count = all.count;
	part->series =
	    ch_arena_copy(&binding->catalog->arena, all.items, all.count, sizeof(*all.items));
	CH_ARRAY_RELEASE(&all);
}

void ch_parts_bind(struct ch_binding *binding, const char *first, struct ch_container *layout)
{
	struct ch_type_catalog *catalog = binding->catalog;
	struct part_list parts = {0};
	number_of(binding, first, &parts);
	binding->is_in_part = true;
	for (unsigned i = 0; i < parts.count && !binding->problem; i++)
		bind_part(binding, &layout->element, &parts, &parts.items[i]);
	binding->is_in_part = false;
	layout->parts = ch_arena_copy(&catalog->arena, parts.items, parts.count, sizeof(*parts.items));
	for (unsigned i = 0; i < parts.count && !binding->problem; i++)
		CH_PUSH(&catalog->applications,
		        (struct ch_application){.section = parts.items[i].section, .type = binding->type});
}
