// Template arguments. gcc leaves some or all of the parameter DIEs out of many classes, and then
// the class's name is the only list. An argument from that list is sought first among the types
// that the class itself mentions, since that is the one way to tell lambdas that are spelled alike.
#include "symbols/names/identity.h"
#include "symbols/names/template_names.h"
#include "symbols/types/lookup.h"

enum {
	MAX_ARGUMENTS = 256,
	MAX_MENTION_DEPTH = 3,
	MAX_MENTIONS = 4096,
};

struct mention_search {
	struct ch_symbols *symbols;
	const char *name;
	unsigned visits;
	struct ch_choice choice;
};

static void search_class(struct mention_search *search, Dwarf_Die *class, unsigned depth);

// Looks at the type that a DIE has and, if it is a template, at what that mentions in turn.
static void search_type_of(struct mention_search *search, Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die type;
	if (++search->visits > MAX_MENTIONS || !ch_die_core_type(die, true, &type) ||
	    !ch_tag_is_tagged(dwarf_tag(&type)) || !ch_die_privacy(search->symbols, &type))
		return;
	const char *name = ch_die_full_name(search->symbols, &type);
	if (strcmp(ch_die_spelling(search->symbols, &type)->name, search->name) == 0)
		ch_choice_offer(&search->choice, ch_type_from_die(search->symbols, &type));
	else if (depth && name && strchr(name, '<'))
		search_class(search, &type, depth - 1);
}

static void search_class(struct mention_search *search, Dwarf_Die *class, unsigned depth)
{
	CH_EACH_CHILD (child, class) {
		// A member template mentions types that are not the class's.
		const char *name = ch_die_full_name(search->symbols, &child);
		bool is_function = dwarf_tag(&child) == DW_TAG_subprogram;
		if (is_function && name && strchr(name, '<'))
			continue;
		search_type_of(search, &child, is_function ? 0 : depth);
		if (is_function || dwarf_tag(&child) == DW_TAG_GNU_template_parameter_pack) {
			CH_EACH_CHILD (inner, &child)
				search_type_of(search, &inner, 0);
		}
	}
}

static const struct ch_type *argument_from_text(struct ch_type_record *record, const char *text)
{
	struct ch_symbols *symbols = record->symbols;
	struct ch_unit *unit = ch_unit_of(symbols, &record->die);
	if (!unit)
		return NULL;
	struct ch_spelling name = ch_spell_in(symbols, unit->image, unit, text);
	if (name.is_private) {
		struct mention_search search = {.symbols = symbols, .name = name.name};
		search.name += ch_starts_with(name.name, "const ") ? strlen("const ") : 0;
		for (unsigned depth = 0; depth <= MAX_MENTION_DEPTH && !search.choice.type; depth++)
			search_class(&search, &record->die, depth);
		if (search.choice.type)
			return ch_choice_result(search.choice);
	}
	return ch_lookup_text(symbols, unit, text);
}

static void load_arguments(struct ch_type_record *record)
{
	const char *name = ch_die_name(&record->die);
	ch_dies parameters = {0};
	ch_die_template_parameters(&record->die, &parameters);
	struct ch_slice text;
	bool has_all =
	    !name || record->type.is_rust || !ch_spelling_argument(name, parameters.count, &text);

	const struct ch_type *arguments[MAX_ARGUMENTS] = {0};
	size_t count = 0;
	for (; has_all && count < CH_MIN(parameters.count, MAX_ARGUMENTS); count++) {
		Dwarf_Die *parameter = &parameters.items[count];
		if (dwarf_tag(parameter) == DW_TAG_template_type_parameter)
			arguments[count] = ch_type_of(record->symbols, parameter);
	}
	for (; !has_all && count < MAX_ARGUMENTS && ch_spelling_argument(name, count, &text); count++) {
		CH_AUTO_FREE char *argument = ch_strndup(text.start, text.length);
		arguments[count] = argument_from_text(record, argument);
	}
	record->arguments = (struct ch_types){
	    ch_arena_copy(&record->symbols->arena, arguments, count, sizeof(*arguments)), count};
	CH_ARRAY_RELEASE(&parameters);
}

const struct ch_type *ch_type_argument(const struct ch_type *type, size_t index)
{
	struct ch_type_record *record = ch_type_record(type);
	if (!record->loaded.arguments && record->die.addr) {
		ch_will_change_shared();
		record->loaded.arguments = true;
		load_arguments(record);
	}
	return index < record->arguments.count ? record->arguments.items[index] : NULL;
}
