// A DIE's scopes are joined into the text that gcc would print, and that text is then spelled like
// any other, so a type has one name whether it is met as a DIE or as a template argument.
#include "symbols/names/naming.h"

#include "symbols/dwarf/lines.h"
#include "symbols/files/context.h"
#include "symbols/names/catalog.h"
#include "symbols/names/rust_crates.h"
#include "symbols/names/template_names.h"
#include "symbols/spelling/demangle.h"

struct origin {
	struct ch_image *image;
	struct ch_unit *unit;
};

static uint32_t scope_stem(struct ch_symbols *symbols, Dwarf_Die *die)
{
	Dwarf_Die scope;
	return ch_die_scope(symbols, die, &scope) ? ch_stem_hash(ch_die_name(&scope)) : 0;
}

// Only a typedef beside the type names it: std::vector<T>::value_type does not.
static void note_typedefs(struct ch_unit *unit)
{
	if (unit->loaded.typedefs)
		return;
	unit->loaded.typedefs = true;
	struct ch_symbols *symbols = unit->image->symbols;
	CH_FOR_EACH (node, &unit->nodes) {
		Dwarf_Die die = ch_node_die(unit, node), target;
		if (node->tag != DW_TAG_typedef || !node->stem || !ch_die_type(&die, &target))
			continue;
		if (ch_tag_is_qualifier(dwarf_tag(&target)) && !ch_die_type(&target, &target))
			continue;
		if (!ch_tag_is_tagged(dwarf_tag(&target)) || ch_die_name(&target) ||
		    scope_stem(symbols, &die) != scope_stem(symbols, &target))
			continue;
		union ch_value *name = ch_map_at(&symbols->typedef_names, ch_die_key(&target));
		if (!name->constant)
			name->constant = ch_die_name(&die);
	}
}

const char *ch_die_typedef_name(struct ch_symbols *symbols, Dwarf_Die *die)
{
	struct ch_unit *unit = ch_unit_of(symbols, die);
	if (!unit)
		return NULL;
	note_typedefs(unit);
	if (unit->is_shared && !unit->image->loaded.typedefs) {
		unit->image->loaded.typedefs = true;
		ch_image_outline(unit->image);
		CH_FOR_EACH (other, &unit->image->units)
			note_typedefs(*other);
	}
	return ch_map_get(&symbols->typedef_names, ch_die_key(die)).constant;
}

bool ch_die_is_lambda(struct ch_symbols *symbols, Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	if (tag != DW_TAG_class_type && tag != DW_TAG_structure_type)
		return false;
	const char *name = ch_die_name(die);
	if (name)
		return ch_starts_with(name, "<lambda");
	// clang marks a lambda in no way, but hardly anything else is a `class` without a name.
	if (tag == DW_TAG_class_type)
		return !ch_die_typedef_name(symbols, die);
	CH_EACH_CHILD (child, die) {
		name = dwarf_tag(&child) == DW_TAG_subprogram ? ch_die_name(&child) : NULL;
		if (name && (strstr(name, "<lambda") == name + (*name == '~') ||
		             (ch_starts_with(name, "operator()") && ch_die_flag(&child, DW_AT_artificial))))
			return true;
	}
	return false;
}

static void add_unnamed_type(struct ch_symbols *symbols, Dwarf_Die *die, struct ch_text *text)
{
	if (ch_die_is_lambda(symbols, die)) {
		ch_text_add(text, "<lambda>");
		return;
	}
	const char *name = ch_die_typedef_name(symbols, die);
	// gcc drops an unused typedef from a C++ unit, but keeps the name that it gave for linkage.
	const char *encoded = name ? NULL : ch_die_linkage_name(die);
	CH_AUTO_FREE char *linked = encoded ? ch_demangle_type(encoded) : NULL;
	if (linked && !strchr(linked, '{'))
		name = strrchr(linked, ':') ? strrchr(linked, ':') + 1 : linked;
	int tag = dwarf_tag(die);
	ch_text_add(text, name                             ? name
	                  : tag == DW_TAG_union_type       ? "<anonymous union>"
	                  : tag == DW_TAG_enumeration_type ? "<anonymous enum>"
	                                                   : "<anonymous struct>");
}

// clang puts the local types of a function that is inlined everywhere into a DIE without a name.
// The symbols of their methods, "_ZZ" and the function's own encoding, still have it.
static void note_function_names(struct ch_unit *unit)
{
	unit->loaded.function_names = true;
	struct ch_symbols *symbols = unit->image->symbols;
	CH_FOR_EACH (node, &unit->nodes) {
		Dwarf_Die die = ch_node_die(unit, node), type, function;
		const char *symbol = node->tag == DW_TAG_subprogram ? ch_die_linkage_name(&die) : NULL;
		if (!symbol || !ch_starts_with(symbol, "_ZZ") || !ch_die_scope(symbols, &die, &type) ||
		    !ch_die_scope(symbols, &type, &function) || dwarf_tag(&function) != DW_TAG_subprogram ||
		    ch_die_name(&function))
			continue;
		CH_AUTO_FREE char *outer = ch_format("_Z%s", symbol + strlen("_ZZ"));
		ch_map_at(&symbols->function_names, ch_die_key(&function))->constant =
		    ch_arena_strdup(&symbols->arena, outer);
	}
}

// For a function without a scope in DWARF, which is also how gcc copies one into a type unit.
static bool add_function_by_symbol(struct ch_symbols *symbols, Dwarf_Die *die, struct ch_text *text)
{
	const char *symbol = ch_die_linkage_name(die);
	struct ch_unit *unit = ch_unit_of(symbols, die);
	if (unit && !ch_die_name(die)) {
		if (!unit->loaded.function_names)
			note_function_names(unit);
		symbol = ch_map_get(&symbols->function_names, ch_die_key(die)).constant;
	}
	if (!symbol || !ch_starts_with(symbol, "_Z") ||
	    (ch_die_name(die) && !ch_starts_with(symbol, "_ZN")))
		return false;
	CH_AUTO_FREE char *name = ch_demangle_symbol(symbol);
	if (ch_starts_with(name, "_Z"))
		return false;
	ch_text_add(text, name);
	return true;
}

static void add_qualified(struct ch_symbols *symbols, Dwarf_Die *die, unsigned depth,
                          struct ch_text *text)
{
	Dwarf_Die scope;
	if (depth < CH_MAX_NESTING && ch_die_scope(symbols, die, &scope)) {
		add_qualified(symbols, &scope, depth + 1, text);
		if (text->length)
			ch_text_add(text, dwarf_tag(&scope) == DW_TAG_subprogram ? "()::" : "::");
	} else if (dwarf_tag(die) == DW_TAG_subprogram && add_function_by_symbol(symbols, die, text)) {
		return;
	}
	const char *name = ch_die_full_name(symbols, die);
	int tag = dwarf_tag(die);
	if (name)
		ch_text_add_bytes(text, name, strnlen(name, CH_MAX_NAME));
	else if (tag == DW_TAG_namespace)
		ch_text_add(text, "(anonymous namespace)");
	else if (ch_tag_is_tagged(tag))
		add_unnamed_type(symbols, die, text);
	else
		ch_text_truncate(text, 0);
}

void ch_die_add_qualified(struct ch_symbols *symbols, Dwarf_Die *die, struct ch_text *text)
{
	add_qualified(symbols, die, 0, text);
}

static const char *lambda_at(void *context, const char *file, unsigned line)
{
	struct ch_unit *unit = ((struct origin *)context)->unit;
	if (!unit->loaded.unnamed) {
		unit->loaded.unnamed = true;
		CH_FOR_EACH (node, &unit->nodes) {
			Dwarf_Die die = ch_node_die(unit, node);
			if (node->tag == DW_TAG_class_type && !node->stem)
				ch_spans_add(&unit->unnamed_classes, ch_die_line(&die), ch_die_line(&die) + 1,
				             node);
		}
		ch_spans_sort(&unit->unnamed_classes);
	}
	for (const struct ch_span *span = ch_spans_find(&unit->unnamed_classes, line); span;
	     span = ch_spans_twin(&unit->unnamed_classes, span)) {
		Dwarf_Die die = ch_node_die(unit, span->item);
		const char *own = ch_die_file(unit->image->symbols, &die, DW_AT_decl_file);
		if (own && strcmp(ch_base_name(own), ch_base_name(file)) == 0)
			return ch_die_spelling(unit->image->symbols, &die)->name;
	}
	return NULL;
}

static const char *enumerator_in(struct ch_symbols *symbols, Dwarf_Die *type, int64_t value)
{
	CH_EACH_CHILD (child, type) {
		const char *name = ch_die_name(&child);
		if (!name || ch_die_number(&child, DW_AT_const_value, ~value) != (uint64_t)value)
			continue;
		Dwarf_Die scope = *type;
		if (!ch_die_flag(type, DW_AT_enum_class) && !ch_die_scope(symbols, type, &scope))
			return name;
		const char *prefix = ch_die_spelling(symbols, &scope)->name;
		CH_AUTO_FREE char *text = ch_format("%s%s%s", prefix, *prefix ? "::" : "", name);
		return ch_arena_strdup(&symbols->arena, text);
	}
	return NULL;
}

static const char *enumerator(void *context, const char *type, int64_t value)
{
	struct ch_image *image = ((struct origin *)context)->image;
	struct ch_spelling name = ch_spell_in(image->symbols, NULL, NULL, type);
	for (struct ch_entry *entry = ch_catalog_find(image, &name); entry; entry = entry->next) {
		if (dwarf_tag(&entry->die) == DW_TAG_enumeration_type && !entry->is_declaration)
			return enumerator_in(image->symbols, &entry->die, value);
	}
	return NULL;
}

static struct ch_spelling spell(struct ch_symbols *symbols, struct origin origin, bool is_variable,
                                const char *text)
{
	bool may_ask = ch_symbols_descend(symbols);
	struct ch_speller speller = {
	    .arena = &symbols->arena,
	    .inline_namespaces = &symbols->inline_namespaces,
	    .keeps_functions = is_variable,
	    .context = &origin,
	    .lambda_at = may_ask && origin.unit ? lambda_at : NULL,
	    .enumerator = may_ask && origin.image ? enumerator : NULL,
	};
	struct ch_spelling spelling = ch_spell(&speller, text);
	if (may_ask)
		ch_symbols_ascend(symbols);
	return spelling;
}

struct ch_spelling ch_spell_in(struct ch_symbols *symbols, struct ch_image *image,
                               struct ch_unit *unit, const char *text)
{
	return spell(symbols, (struct origin){image, unit}, false, text);
}

// DWARF calls an impl block "{impl#3}". Only the symbol says which type it is for.
static struct ch_spelling spell_rust(struct ch_image *image, Dwarf_Die *die, const char *text)
{
	struct ch_arena *arena = &image->symbols->arena;
	const struct ch_rust_crates *crates = ch_rust_crates_of(image);
	int tag = dwarf_tag(die);
	if (tag != DW_TAG_variable && tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
		return ch_spell_rust_type(arena, crates, text);
	const char *symbol = strstr(text, "{impl#") ? ch_die_linkage_name(die) : NULL;
	CH_AUTO_FREE char *linked = symbol ? ch_demangle_rust(symbol) : NULL;
	return (struct ch_spelling){.name = ch_spell_rust_item(arena, crates, linked ? linked : text),
	                            .bare = ""};
}

const struct ch_spelling *ch_die_spelling(struct ch_symbols *symbols, Dwarf_Die *die)
{
	struct ch_spelling *spelling = ch_map_get(&symbols->spellings, ch_die_key(die)).pointer;
	if (spelling)
		return spelling;
	// A name that leads back to its own DIE finds this.
	spelling = CH_ARENA_NEW(&symbols->arena, struct ch_spelling);
	*spelling = (struct ch_spelling){.name = "", .bare = ""};
	ch_map_at(&symbols->spellings, ch_die_key(die))->pointer = spelling;

	CH_AUTO_TEXT text = {0};
	add_qualified(symbols, die, 0, &text);
	Dwarf_Die declaration = ch_die_origin(die);
	struct ch_unit *unit = ch_unit_of(symbols, &declaration);
	if (unit && unit->is_rust)
		*spelling = spell_rust(unit->image, die, ch_text_string(&text));
	else
		*spelling = spell(symbols, (struct origin){unit ? unit->image : NULL, unit},
		                  dwarf_tag(die) == DW_TAG_variable, ch_text_string(&text));
	return spelling;
}
