#include "src/engine/type/identify/subtypes.h"

struct subtype {
	const struct ch_type *type;
	const struct ch_formula *condition; // or NULL
};

struct ch_subtypes {
	size_t count;
	struct subtype *items;
};

typedef CH_ARRAY(struct subtype) subtype_list;

// A program has DWARF only for the structs that it uses, so a line may be left out by itself.
static void add_section(struct ch_type_catalog *catalog, const struct ch_type *base,
                        const struct ch_section *section, subtype_list *list)
{
	size_t before = list->count;
	struct ch_binding binding = ch_binding_for(catalog, base);
	CH_FOR_EACH (setting, &section->settings) {
		if (strcmp(setting->key, "subtype") != 0)
			continue;
		free(CH_MOVE(binding.problem));
		struct subtype subtype = {ch_type_expression_bind(&binding, setting->value), NULL};
		if (setting->condition)
			subtype.condition = ch_expression_bind(&binding, setting->condition);
		if (!binding.problem && subtype.type->size)
			CH_PUSH(list, subtype);
	}
	if (list->count > before)
		free(CH_MOVE(binding.problem));
	ch_catalog_note(&binding, section);
}

static const struct ch_subtypes *subtypes_of(struct ch_typer *typer, const struct ch_type *base)
{
	struct ch_type_notes *notes = ch_notes(typer, base);
	if (notes->subtypes)
		return notes->subtypes;
	ch_will_change_shared();
	const struct ch_type_facts *facts = ch_facts(typer, base);
	subtype_list list = {0};
	for (size_t i = 0; i < facts->section_count; i++) {
		if (ch_setting_of(facts->sections[i], "subtype"))
			add_section(typer->catalog, base, facts->sections[i], &list);
	}
	struct ch_subtypes subtypes = {
	    list.count, ch_arena_copy(&typer->arena, list.items, list.count, sizeof(*list.items))};
	CH_ARRAY_RELEASE(&list);
	return notes->subtypes = ch_arena_copy(&typer->arena, &subtypes, 1, sizeof(subtypes));
}

const struct ch_type *ch_subtype_at(struct ch_typer *typer, const struct ch_type *base,
                                    uint64_t address)
{
	const struct ch_subtypes *subtypes = subtypes_of(typer, base);
	struct ch_view view = {address,
	                       ch_index_bytes(typer->index, address, ch_facts(typer, base)->size)};
	for (size_t i = 0; view.bytes && i < subtypes->count; i++) {
		if (!subtypes->items[i].condition || ch_evaluate(subtypes->items[i].condition, view))
			return subtypes->items[i].type;
	}
	return base;
}
