// With -gsimple-template-names, clang writes "vector" for "vector<int, std::allocator<int> >". The
// arguments are printed here from the parameter DIEs, as C++ that spelling.c then reads like any
// compiler's. clang keeps the whole name where the DIEs could not tell it, as for a lambda.
#include "symbols/names/template_names.h"

#include "symbols/files/context.h"
#include "symbols/names/identity.h"
#include "symbols/names/naming.h"

#include <inttypes.h>

#define UNKNOWN "?"

// Types may be shared many times over, so each step and each byte of a name is counted.
struct printer {
	struct ch_symbols *symbols;
	size_t cost;
};

// What a type adds around the name of the type that it is made from.
struct declarator {
	struct ch_text text;
	bool is_const, is_volatile; // of the part that comes next
	bool needs_parentheses;     // before an array's bounds or a function's parameters
};

static void add_type_of(struct printer *printer, Dwarf_Die *die, struct ch_text *text);

static void add_name(struct printer *printer, Dwarf_Die *type, struct ch_text *text)
{
	CH_AUTO_TEXT name = {0};
	uint64_t size = ch_die_number(type, DW_AT_byte_size, 0);
	// clang calls every complex type "complex".
	if (ch_die_number(type, DW_AT_encoding, 0) == DW_ATE_complex_float)
		ch_text_format(&name, "_Complex %s",
		               size == 8    ? "float"
		               : size == 16 ? "double"
		                            : "long double");
	else
		ch_die_add_qualified(printer->symbols, type, &name);
	printer->cost += name.length;
	ch_text_add(text, name.length ? ch_text_string(&name) : UNKNOWN);
}

static void take_qualifiers(struct declarator *declarator, struct ch_text *text)
{
	ch_text_format(text, "%s%s", declarator->is_const ? " const" : "",
	               declarator->is_volatile ? " volatile" : "");
	declarator->is_const = declarator->is_volatile = false;
}

static void add_pointer(struct printer *printer, Dwarf_Die *type, struct declarator *declarator)
{
	int tag = dwarf_tag(type);
	CH_AUTO_TEXT text = {0};
	if (tag == DW_TAG_ptr_to_member_type) {
		Dwarf_Die class = *type;
		if (ch_die_follow(&class, DW_AT_containing_type)) {
			ch_die_follow_signature(&class);
			add_name(printer, &class, &text);
		} else {
			ch_text_add(&text, UNKNOWN);
		}
		ch_text_add(&text, "::");
	}
	ch_text_add(&text, tag == DW_TAG_reference_type          ? "&"
	                   : tag == DW_TAG_rvalue_reference_type ? "&&"
	                                                         : "*");
	take_qualifiers(declarator, &text);
	CH_AUTO_FREE char *inner = ch_text_take(&declarator->text);
	ch_text_format(&declarator->text, "%s%s%s", ch_text_string(&text), *inner ? " " : "", inner);
	declarator->needs_parentheses = true;
}

static void parenthesize(struct declarator *declarator)
{
	if (!declarator->needs_parentheses)
		return;
	declarator->needs_parentheses = false;
	CH_AUTO_FREE char *inner = ch_text_take(&declarator->text);
	ch_text_format(&declarator->text, "(%s)", inner);
}

static void add_bounds(struct printer *printer, Dwarf_Die *array, struct declarator *declarator)
{
	parenthesize(declarator);
	CH_EACH_CHILD (range, array) {
		if (++printer->cost > CH_MAX_NAME)
			break;
		if (dwarf_hasattr(&range, DW_AT_count))
			ch_text_format(&declarator->text, "[%" PRIu64 "]",
			               ch_die_number(&range, DW_AT_count, 0));
		else
			ch_text_add(&declarator->text, "[]");
	}
}

// A method has the qualifiers of what `this` points to.
static void qualify_as_object(Dwarf_Die *this, struct declarator *declarator)
{
	Dwarf_Die type;
	if (!ch_die_plain_type(this, &type))
		return;
	for (int i = 0; i < 2 && ch_die_type(&type, &type) && ch_tag_is_qualifier(dwarf_tag(&type));
	     i++) {
		declarator->is_const |= dwarf_tag(&type) == DW_TAG_const_type;
		declarator->is_volatile |= dwarf_tag(&type) == DW_TAG_volatile_type;
	}
}

static void add_parameters(struct printer *printer, Dwarf_Die *function,
                           struct declarator *declarator)
{
	parenthesize(declarator);
	struct ch_text *text = &declarator->text;
	ch_text_add(text, "(");
	size_t start = text->length;
	CH_EACH_CHILD (child, function) {
		if (++printer->cost > CH_MAX_NAME)
			break;
		if (ch_die_flag(&child, DW_AT_artificial)) {
			qualify_as_object(&child, declarator);
			continue;
		}
		ch_text_add(text, text->length > start ? ", " : "");
		if (dwarf_tag(&child) == DW_TAG_unspecified_parameters)
			ch_text_add(text, "...");
		else
			add_type_of(printer, &child, text);
	}
	ch_text_add(text, ")");
	take_qualifiers(declarator, text);
	ch_text_add(text, ch_die_flag(function, DW_AT_reference)          ? " &"
	                  : ch_die_flag(function, DW_AT_rvalue_reference) ? " &&"
	                                                                  : "");
}

// False for a type that is not made from another.
static bool extend_declarator(struct printer *printer, Dwarf_Die *type,
                              struct declarator *declarator)
{
	int tag = dwarf_tag(type);
	if (tag == DW_TAG_const_type)
		declarator->is_const = true;
	else if (tag == DW_TAG_volatile_type)
		declarator->is_volatile = true;
	else if (tag == DW_TAG_restrict_type)
		ch_text_add(&declarator->text, " __restrict");
	else if (ch_tag_is_pointer(tag) || tag == DW_TAG_ptr_to_member_type)
		add_pointer(printer, type, declarator);
	else if (tag == DW_TAG_array_type)
		add_bounds(printer, type, declarator);
	else if (tag == DW_TAG_subroutine_type)
		add_parameters(printer, type, declarator);
	else
		return tag == DW_TAG_typedef || tag == DW_TAG_template_alias;
	return true;
}

static void add_type_of(struct printer *printer, Dwarf_Die *die, struct ch_text *text)
{
	if (!ch_symbols_descend(printer->symbols)) {
		ch_text_add(text, UNKNOWN);
		return;
	}
	struct declarator declarator = {0};
	for (Dwarf_Die type = *die;;) {
		bool is_void = !dwarf_hasattr(&type, DW_AT_type);
		if (is_void || ++printer->cost > CH_MAX_NAME || !ch_die_type(&type, &type)) {
			ch_text_add(text, is_void ? "void" : UNKNOWN);
			break;
		}
		if (!extend_declarator(printer, &type, &declarator)) {
			add_name(printer, &type, text);
			break;
		}
		printer->cost += declarator.text.length / 16; // each step copies it
	}
	take_qualifiers(&declarator, text);
	ch_text_format(text, "%s%s", declarator.text.length ? " " : "",
	               ch_text_string(&declarator.text));
	ch_text_release(&declarator.text);
	ch_symbols_ascend(printer->symbols);
}

// As the demangler writes it: "(bool)1", "(Mode)2".
static void add_value(struct printer *printer, Dwarf_Die *parameter, struct ch_text *text)
{
	Dwarf_Attribute value;
	Dwarf_Word number;
	Dwarf_Die type;
	if (dwarf_formudata(dwarf_attr(parameter, DW_AT_const_value, &value), &number) != 0 ||
	    !ch_die_plain_type(parameter, &type) ||
	    (dwarf_tag(&type) != DW_TAG_base_type && dwarf_tag(&type) != DW_TAG_enumeration_type)) {
		ch_text_add(text, UNKNOWN);
		return;
	}
	ch_text_add(text, "(");
	add_name(printer, &type, text);
	if (value.form == DW_FORM_sdata || value.form == DW_FORM_implicit_const)
		ch_text_format(text, ")%" PRId64, (int64_t)number);
	else
		ch_text_format(text, ")%" PRIu64, number);
}

// False if they are too long for a name.
static bool add_arguments(struct ch_symbols *symbols, Dwarf_Die *die, struct ch_text *text)
{
	struct printer printer = {.symbols = symbols};
	ch_dies parameters = {0};
	ch_die_template_parameters(die, &parameters);
	for (size_t i = 0; i < parameters.count && printer.cost + text->length <= 2 * CH_MAX_NAME;
	     i++) {
		Dwarf_Die *parameter = &parameters.items[i];
		const char *template = ch_die_own_string(parameter, DW_AT_GNU_template_name);
		ch_text_add(text, i ? ", " : "");
		if (dwarf_tag(parameter) == DW_TAG_template_type_parameter)
			add_type_of(&printer, parameter, text);
		else if (template)
			ch_text_add(text, template);
		else
			add_value(&printer, parameter, text);
	}
	CH_ARRAY_RELEASE(&parameters);
	return printer.cost <= CH_MAX_NAME && text->length < CH_MAX_NAME;
}

// Each unit has its own copy of most types, so one text serves many DIEs.
static const char *intern(struct ch_symbols *symbols, const char *text)
{
	union ch_value *known = ch_map_at(&symbols->template_texts, ch_hash_text(text));
	if (!known->constant)
		known->constant = ch_arena_strdup(&symbols->arena, text);
	return known->constant;
}

static uint64_t sibling_key(const struct ch_node *node)
{
	return ch_key_pair(node->parent, node->stem);
}

// Without -debug-forward-template-params, a class that is only declared has no parameter DIEs
// either. It shows as a template by having a namesake in its scope.
static bool has_namesake(struct ch_unit *unit, const struct ch_node *node)
{
	if (!unit->loaded.namesakes) {
		unit->loaded.namesakes = true;
		CH_FOR_EACH (other, &unit->nodes) {
			Dwarf_Die die = ch_node_die(unit, other);
			if (ch_tag_is_record(other->tag) && (other->is_template || other->is_declaration) &&
			    !dwarf_hasattr(&die, DW_AT_signature))
				ch_map_at(&unit->namesakes, sibling_key(other))->number++;
		}
	}
	return ch_map_get(&unit->namesakes, sibling_key(node)).number > 1;
}

static bool has_parameters(Dwarf_Die *function)
{
	CH_EACH_CHILD (child, function) {
		if (ch_tag_is_template_parameter(dwarf_tag(&child)))
			return true;
	}
	return false;
}

const char *ch_die_full_name(struct ch_symbols *symbols, Dwarf_Die *die)
{
	const char *name = ch_die_name(die);
	int tag = dwarf_tag(die);
	bool is_record = ch_tag_is_record(tag);
	if (!name || (!is_record && tag != DW_TAG_subprogram) || strchr(name, '<'))
		return name;
	Dwarf_Die origin = is_record ? *die : ch_die_origin(die);
	const char *known = ch_map_get(&symbols->full_names, ch_die_key(&origin)).constant;
	if (known)
		return known;
	// Rust gives the variants of a generic enum parameters that are no part of their names.
	struct ch_unit *unit = ch_unit_of(symbols, &origin);
	if (!unit || !unit->is_cxx)
		return name;
	const struct ch_node *node = is_record ? ch_node_around(unit, &origin) : NULL;
	bool is_template = is_record ? node && node->is_template : has_parameters(&origin);
	if (!is_template &&
	    !(node && node->is_declaration && unit->has_simple_names && has_namesake(unit, node)))
		return name;

	// A name that leads back to its own DIE finds this.
	CH_AUTO_TEXT text = {0};
	ch_text_format(&text, "%s<" UNKNOWN ">", name);
	known = intern(symbols, ch_text_string(&text));
	ch_map_at(&symbols->full_names, ch_die_key(&origin))->constant = known;
	ch_text_truncate(&text, strlen(name) + 1);
	if (is_template && add_arguments(symbols, &origin, &text)) {
		ch_text_add(&text, ">");
		known = intern(symbols, ch_text_string(&text));
		ch_map_at(&symbols->full_names, ch_die_key(&origin))->constant = known;
	}
	return known;
}
