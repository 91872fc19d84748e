// Every type is interned under a hash of what identifies it. Making one is shallow: a pointer makes
// its target, but a struct does not make its members.
#include "symbols/types/type_table.h"

#include "symbols/names/identity.h"
#include "symbols/types/lookup.h"
#include "symbols/types/rust.h"

#include <inttypes.h>

enum {
	MAX_DIMENSIONS = 32
};

struct ch_type_record *ch_type_known(const struct ch_symbols *symbols, uint64_t identity)
{
	return ch_map_get(&symbols->types, identity).pointer;
}

struct ch_type_record *ch_type_add(struct ch_symbols *symbols, uint64_t identity, const char *name,
                                   struct ch_type type)
{
	struct ch_type_record *record = CH_ARENA_NEW(&symbols->arena, struct ch_type_record);
	record->type = type;
	record->type.id = ++symbols->type_count;
	record->type.bare_name = type.bare_name ? type.bare_name : "";
	record->symbols = symbols;
	record->name = ch_arena_strdup(&symbols->arena, strlen(name) <= CH_MAX_NAME ? name : "?");
	record->name_gap = strlen(record->name);
	return ch_map_at(&symbols->types, identity)->pointer = record;
}

const struct ch_type *ch_type_scalar(struct ch_symbols *symbols, const char *name,
                                     enum ch_type_kind kind, uint64_t size, bool is_signed)
{
	uint64_t identity = ch_hash_pair(ch_hash_text(name), size << 8 | kind << 1 | is_signed);
	struct ch_type_record *record = ch_type_known(symbols, identity);
	if (!record) {
		struct ch_type type = {.kind = kind, .size = size, .is_signed = is_signed};
		type.complete = size || kind == CH_TYPE_VOID;
		record = ch_type_add(symbols, identity, name, type);
		if (kind != CH_TYPE_OTHER)
			record->type.bare_name = record->name;
	}
	return &record->type;
}

static const struct ch_type *unreadable(struct ch_symbols *symbols)
{
	return ch_type_scalar(symbols, "?", CH_TYPE_OTHER, 0, false);
}

// A type whose name is that of `inner` with `before` and `after` around its gap.
static const struct ch_type *derive(const struct ch_type *inner, const char *before,
                                    const char *after, uint64_t detail, struct ch_type type)
{
	const struct ch_type_record *from = ch_type_record(inner);
	uint64_t identity = ch_hash_pair(ch_key_pair(inner->id, type.kind), detail);
	struct ch_type_record *record = ch_type_known(from->symbols, identity);
	if (record)
		return &record->type;
	size_t gap = from->name_gap;
	const char *space = *before && gap && !strchr("*&", from->name[gap - 1]) ? " " : "";
	CH_AUTO_FREE char *name =
	    ch_format("%.*s%s%s%s%s", (int)gap, from->name, space, before, after, from->name + gap);
	record = ch_type_add(from->symbols, identity, name, type);
	record->name_gap = CH_MIN(record->name_gap, gap + strlen(space) + strlen(before));
	record->target = type.kind == CH_TYPE_FUNCTION ? NULL : inner;
	return &record->type;
}

const struct ch_type *ch_type_pointer(const struct ch_type *target, bool is_reference)
{
	bool wraps = target->kind == CH_TYPE_ARRAY || target->kind == CH_TYPE_FUNCTION;
	const char *sign = is_reference ? "(&" : "(*";
	struct ch_type type = {
	    .kind = CH_TYPE_POINTER,
	    .size = ch_type_record(target)->symbols->process->cpu->word_size,
	    .complete = true,
	    .is_reference = is_reference,
	};
	return derive(target, sign + !wraps, wraps ? ")" : "", is_reference, type);
}

const struct ch_type *ch_type_array(const struct ch_type *element, uint64_t count)
{
	struct ch_type type = {.kind = CH_TYPE_ARRAY, .count = count, .complete = element->complete};
	if (__builtin_mul_overflow(element->size, count, &type.size))
		return unreadable(ch_type_record(element)->symbols);
	CH_AUTO_FREE char *bounds = count ? ch_format("[%" PRIu64 "]", count) : ch_strdup("[]");
	return derive(element, "", bounds, count, type);
}

static bool is_rust(struct ch_symbols *symbols, Dwarf_Die *die)
{
	const struct ch_unit *unit = ch_unit_of(symbols, die);
	return unit && unit->is_rust;
}

static const struct ch_type *rust_array(const struct ch_type *element, uint64_t count)
{
	struct ch_symbols *symbols = ch_type_record(element)->symbols;
	const struct ch_type *array = ch_type_array(element, count);
	CH_AUTO_FREE char *name = ch_format("[%s; %" PRIu64 "]", ch_type_name(element), count);
	uint64_t identity = ch_hash_pair(ch_hash_text(name), array->id);
	struct ch_type_record *record = ch_type_known(symbols, identity);
	if (!record) {
		record = ch_type_add(symbols, identity, name, *array);
		record->type.is_rust = true;
		record->target = ch_type_target(array);
	}
	return &record->type;
}

static const struct ch_type *read_array(struct ch_symbols *symbols, Dwarf_Die *die)
{
	uint64_t counts[MAX_DIMENSIONS] = {0};
	size_t dimensions = 0;
	CH_EACH_CHILD (range, die) {
		if (dwarf_tag(&range) != DW_TAG_subrange_type)
			continue;
		if (dimensions == MAX_DIMENSIONS)
			return unreadable(symbols);
		counts[dimensions++] =
		    ch_die_number(&range, DW_AT_count, ch_die_number(&range, DW_AT_upper_bound, -1) + 1);
	}
	const struct ch_type *type = ch_type_of(symbols, die);
	for (size_t i = CH_MAX(dimensions, 1); i-- > 0;)
		type = is_rust(symbols, die) ? rust_array(type, counts[i]) : ch_type_array(type, counts[i]);
	return type;
}

static const struct ch_type *read_function(struct ch_symbols *symbols, Dwarf_Die *die)
{
	CH_AUTO_TEXT list = {0};
	uint64_t detail = 0;
	CH_EACH_CHILD (child, die) {
		const char *name = "...";
		if (dwarf_tag(&child) == DW_TAG_formal_parameter) {
			const struct ch_type *parameter = ch_type_of(symbols, &child);
			name = ch_type_name(parameter);
			detail = ch_hash_pair(detail, parameter->id);
		} else if (list.length) {
			detail++;
		} else {
			continue; // C's `()`
		}
		if (list.length < CH_MAX_NAME)
			ch_text_format(&list, "%s%s", list.length ? ", " : "", name);
	}
	CH_AUTO_FREE char *parameters = ch_format("(%s)", ch_text_string(&list));
	return derive(ch_type_of(symbols, die), "", parameters, detail,
	              (struct ch_type){.kind = CH_TYPE_FUNCTION, .complete = true});
}

static const struct ch_type *read_base(struct ch_symbols *symbols, Dwarf_Die *die)
{
	const char *name = ch_die_spelling(symbols, die)->name;
	uint64_t size = ch_die_number(die, DW_AT_byte_size, 0);
	uint64_t encoding = ch_die_number(die, DW_AT_encoding, 0);
	bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	// Rust's `()` serves as `void` does, and `u8` as `char`.
	if (is_rust(symbols, die) && (!size || strcmp(name, "u8") == 0))
		return ch_type_scalar(symbols, name, size ? CH_TYPE_CHAR : CH_TYPE_VOID, size, false);
	switch (encoding) {
	case DW_ATE_boolean:
		return ch_type_scalar(symbols, name, CH_TYPE_BOOL, size, false);
	case DW_ATE_signed_char:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		return ch_type_scalar(symbols, name, CH_TYPE_CHAR, size, is_signed);
	case DW_ATE_signed:
	case DW_ATE_unsigned:
		return ch_type_scalar(symbols, name, strstr(name, "char") ? CH_TYPE_CHAR : CH_TYPE_INTEGER,
		                      size, is_signed);
	case DW_ATE_float:
		return ch_type_scalar(symbols, name, CH_TYPE_FLOAT, size, true);
	default:
		return ch_type_scalar(symbols, name, CH_TYPE_OTHER, size, false);
	}
}

static const struct ch_type *read_typedef(struct ch_symbols *symbols, Dwarf_Die *die)
{
	const struct ch_type *type = ch_type_of(symbols, die);
	if (type->kind < CH_TYPE_BOOL || type->kind > CH_TYPE_FLOAT)
		return type;
	// Nobody thinks of an int as std::vector<int>::value_type.
	const char *name = ch_die_spelling(symbols, die)->name;
	if (!*name || strchr(name, '<') || ch_starts_with(name, "std::string::"))
		return type;
	enum ch_type_kind kind = strcmp(name, "wchar_t") == 0 ? CH_TYPE_CHAR : type->kind;
	return ch_type_scalar(symbols, name, kind, type->size, type->is_signed);
}

static bool is_signed_enum(struct ch_symbols *symbols, Dwarf_Die *die)
{
	return ch_die_number(die, DW_AT_encoding, 0) == DW_ATE_signed ||
	       ch_type_of(symbols, die)->is_signed;
}

static const struct ch_type *read_tagged(struct ch_symbols *symbols, Dwarf_Die *die)
{
	const struct ch_spelling *spelling = ch_die_spelling(symbols, die);
	int tag = dwarf_tag(die);
	bool is_enum = tag == DW_TAG_enumeration_type;
	bool is_defined = !ch_die_flag(die, DW_AT_declaration);
	const struct ch_type *defined = is_defined ? NULL : ch_lookup_definition(symbols, die);
	if (defined)
		return defined;
	uint64_t identity =
	    is_defined ? ch_die_identity(symbols, die)
	               : ch_hash_pair(ch_hash_text(spelling->name), ch_die_privacy(symbols, die));
	struct ch_type_record *record = ch_type_known(symbols, identity);
	if (record)
		return &record->type;

	const struct ch_unit *unit = ch_unit_of(symbols, die);
	bool is_lambda = ch_die_is_lambda(symbols, die);
	// An unnamed member type is not worth its scope.
	const char *unnamed = ch_die_name(die) || is_lambda ? NULL : strrchr(spelling->name, '<');
	if (unnamed && (!ch_starts_with(unnamed, "<anonymous ") || strchr(unnamed, ':')))
		unnamed = NULL;
	// `enum class E : int;` has a size without a body.
	bool complete = is_defined || (is_enum && dwarf_hasattr(die, DW_AT_byte_size));
	struct ch_type type = {
	    .kind = is_enum                    ? CH_TYPE_ENUM
	            : tag == DW_TAG_union_type ? CH_TYPE_UNION
	                                       : CH_TYPE_STRUCT,
	    .size = complete ? ch_die_number(die, DW_AT_byte_size, 0) : 0,
	    .alignment = ch_die_number(die, DW_AT_alignment, 0),
	    .complete = complete,
	    .is_signed = is_enum && is_signed_enum(symbols, die),
	    .is_lambda = is_lambda,
	    .is_cxx = unit && unit->is_cxx,
	    .bare_name = unnamed || is_lambda ? "" : spelling->bare,
	};
	Dwarf_Die part, outer;
	type.is_rust = unit && unit->is_rust;
	if (type.is_rust && ch_rust_variant_part(die, &part))
		type.kind = CH_TYPE_UNION;
	type.is_variant =
	    type.is_rust && ch_die_scope(symbols, die, &outer) && ch_tag_is_record(dwarf_tag(&outer));
	record = ch_type_add(symbols, identity, unnamed ? unnamed : spelling->name, type);
	record->die = *die;
	return &record->type;
}

static const struct ch_type *read_member_pointer(struct ch_symbols *symbols, Dwarf_Die *die)
{
	Dwarf_Die target;
	bool is_method =
	    ch_die_plain_type(die, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type;
	return ch_type_scalar(symbols, is_method ? "<pointer to method>" : "<pointer to member>",
	                      CH_TYPE_OTHER, symbols->process->cpu->word_size << is_method, false);
}

static const struct ch_type *read_type(struct ch_symbols *symbols, Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	if (ch_tag_is_qualifier(tag))
		return ch_type_of(symbols, die);
	if (ch_tag_is_pointer(tag) && is_rust(symbols, die))
		return ch_rust_read_pointer(symbols, die);
	if (ch_tag_is_pointer(tag))
		return ch_type_pointer(ch_type_of(symbols, die), tag != DW_TAG_pointer_type);
	if (ch_tag_is_tagged(tag))
		return read_tagged(symbols, die);
	switch (tag) {
	case DW_TAG_base_type:
		return read_base(symbols, die);
	case DW_TAG_typedef:
	case DW_TAG_template_alias:
		return read_typedef(symbols, die);
	case DW_TAG_array_type:
		return read_array(symbols, die);
	case DW_TAG_subroutine_type:
		return read_function(symbols, die);
	case DW_TAG_ptr_to_member_type:
		return read_member_pointer(symbols, die);
	case DW_TAG_unspecified_type:
		return ch_type_scalar(symbols, ch_die_spelling(symbols, die)->name, CH_TYPE_OTHER,
		                      symbols->process->cpu->word_size, false);
	default:
		return unreadable(symbols);
	}
}

const struct ch_type *ch_type_from_die(struct ch_symbols *symbols, Dwarf_Die *die)
{
	union ch_value known = ch_map_get(&symbols->die_types, ch_die_key(die));
	if (known.constant && known.constant != symbols)
		return known.constant;
	if (known.constant || !ch_symbols_descend(symbols))
		return unreadable(symbols);
	// `symbols` marks a DIE that is being read, so that a cycle ends at once.
	ch_map_at(&symbols->die_types, ch_die_key(die))->constant = symbols;
	const struct ch_type *type = read_type(symbols, die);
	ch_map_at(&symbols->die_types, ch_die_key(die))->constant = type;
	ch_symbols_ascend(symbols);
	return type;
}

const struct ch_type *ch_type_of(struct ch_symbols *symbols, Dwarf_Die *die)
{
	Dwarf_Die type;
	if (ch_die_type(die, &type))
		return ch_type_from_die(symbols, &type);
	if (ch_die_has(die, DW_AT_type))
		return unreadable(symbols);
	return ch_type_scalar(symbols, "void", CH_TYPE_VOID, 0, false);
}

const char *ch_type_name(const struct ch_type *type)
{
	return ch_type_record(type)->name;
}

const struct ch_type *ch_type_target(const struct ch_type *type)
{
	return ch_type_record(type)->target;
}
