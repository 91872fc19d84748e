// What lies inside a struct, union or enum.
#include "symbols/dwarf/lines.h"
#include "symbols/types/rust.h"

static bool read_member(struct ch_type_record *owner, Dwarf_Die *die, struct ch_member *ret)
{
	uint64_t bits;
	if (!ch_die_is_field(die) || !ch_die_field_offset(die, &bits))
		return false;
	*ret = (struct ch_member){
	    .name = ch_die_name(die),
	    .type = ch_type_of(owner->symbols, die),
	    .offset = bits / 8,
	    .bit_offset = bits % 8,
	    .bit_size = ch_die_number(die, DW_AT_bit_size, 0),
	    .is_base = dwarf_tag(die) == DW_TAG_inheritance,
	    .is_vtable_pointer = ch_die_is_vtable_pointer(die),
	    .file = ch_die_file(owner->symbols, die, DW_AT_decl_file),
	    .line = ch_die_line(die),
	};
	// gcc, whose lambdas are structs, calls the capture of `x` "__x".
	if (owner->type.is_lambda && dwarf_tag(&owner->die) == DW_TAG_structure_type && ret->name &&
	    ch_starts_with(ret->name, "__"))
		ret->name += 2;
	return true;
}

struct ch_members ch_type_members(const struct ch_type *type)
{
	struct ch_type_record *record = ch_type_record(type);
	if (record->loaded.members || !ch_type_has_body(type))
		return record->members;
	ch_will_change_shared();
	record->loaded.members = true;
	Dwarf_Die part;
	if (type->is_rust && ch_rust_variant_part(&record->die, &part)) {
		ch_rust_load_variants(record, &part);
		return record->members;
	}
	CH_ARRAY(struct ch_member) members = {0};
	CH_EACH_CHILD (child, &record->die) {
		struct ch_member member;
		if (read_member(record, &child, &member))
			CH_PUSH(&members, member);
	}
	if (type->is_rust && members.count)
		members.count = ch_rust_tidy_members(record, members.items, members.count);
	record->members = (struct ch_members){
	    ch_arena_copy(&record->symbols->arena, members.items, members.count,
	                  sizeof(*members.items)),
	    members.count,
	};
	CH_ARRAY_RELEASE(&members);
	return record->members;
}

struct ch_enumerators ch_type_enumerators(const struct ch_type *type)
{
	struct ch_type_record *record = ch_type_record(type);
	if (record->loaded.enumerators || type->kind != CH_TYPE_ENUM)
		return record->enumerators;
	ch_will_change_shared();
	record->loaded.enumerators = true;
	uint64_t mask = type->size < 8 ? (1ULL << 8 * type->size) - 1 : UINT64_MAX;
	CH_ARRAY(struct ch_enumerator) list = {0};
	CH_EACH_CHILD (child, &record->die) {
		struct ch_enumerator item = {ch_die_name(&child),
		                             ch_die_number(&child, DW_AT_const_value, 0) & mask};
		if (dwarf_tag(&child) == DW_TAG_enumerator && item.name)
			CH_PUSH(&list, item);
	}
	record->enumerators = (struct ch_enumerators){
	    ch_arena_copy(&record->symbols->arena, list.items, list.count, sizeof(*list.items)),
	    list.count,
	};
	CH_ARRAY_RELEASE(&list);
	return record->enumerators;
}

// Asks once. A type that claims to contain itself gets "no" from within.
static bool remember(struct ch_type_record *record, enum ch_answer *answer,
                     bool (*find)(struct ch_type_record *record))
{
	if (*answer != CH_NOT_ASKED)
		return *answer == CH_YES;
	ch_will_change_shared();
	if (ch_symbols_descend(record->symbols)) {
		*answer = CH_NO;
		*answer = find(record) ? CH_YES : CH_NO;
		ch_symbols_ascend(record->symbols);
	}
	return *answer == CH_YES;
}

// Any class with something virtual, its own or inherited, starts with a vtable pointer.
static bool find_polymorphic(struct ch_type_record *record)
{
	if (dwarf_hasattr(&record->die, DW_AT_containing_type))
		return true;
	CH_EACH_CHILD (child, &record->die) {
		if (ch_die_number(&child, DW_AT_virtuality, 0) || ch_die_is_vtable_pointer(&child))
			return true;
		if (dwarf_tag(&child) == DW_TAG_inheritance &&
		    ch_type_is_polymorphic(ch_type_of(record->symbols, &child)))
			return true;
	}
	return false;
}

bool ch_type_is_polymorphic(const struct ch_type *type)
{
	struct ch_type_record *record = ch_type_record(type);
	return ch_type_has_body(type) && remember(record, &record->is_polymorphic, find_polymorphic);
}

static bool takes_only_own_reference(struct ch_type_record *record, Dwarf_Die *function)
{
	unsigned count = 0;
	bool is_own = false;
	CH_EACH_CHILD (child, function) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter || ch_die_flag(&child, DW_AT_artificial))
			continue;
		const struct ch_type *type = ch_type_of(record->symbols, &child);
		is_own = type->is_reference && ch_type_target(type) == &record->type;
		count++;
	}
	return count == 1 && is_own;
}

static bool is_provided_special_member(struct ch_type_record *record, Dwarf_Die *die)
{
	const char *name = dwarf_tag(die) == DW_TAG_subprogram ? ch_die_name(die) : NULL;
	if (!name || ch_die_flag(die, DW_AT_artificial) || ch_die_flag(die, DW_AT_deleted) ||
	    ch_die_number(die, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
		return false;
	return *name == '~' ||
	       (!strchr(name, '<') && ch_stem_hash(name) == ch_stem_hash(ch_die_name(&record->die)) &&
	        takes_only_own_reference(record, die));
}

static bool find_nontrivial(struct ch_type_record *record)
{
	// clang does not say which members are defaulted, but says how the class is passed.
	uint64_t passing = ch_die_number(&record->die, DW_AT_calling_convention, 0);
	if (passing)
		return passing == DW_CC_pass_by_reference;
	if (ch_type_is_polymorphic(&record->type))
		return true;
	CH_EACH_CHILD (child, &record->die) {
		if (is_provided_special_member(record, &child))
			return true;
		if (!ch_die_is_field(&child))
			continue;
		// A compiler leaves a member's class undefined only if it has a vtable or a constructor.
		const struct ch_type *type = ch_type_of(record->symbols, &child);
		if (ch_type_is_nontrivial(type) || (type->kind == CH_TYPE_STRUCT && !type->complete))
			return true;
	}
	return false;
}

bool ch_type_is_nontrivial(const struct ch_type *type)
{
	while (type->kind == CH_TYPE_ARRAY)
		type = ch_type_target(type);
	struct ch_type_record *record = ch_type_record(type);
	if (!type->complete)
		return strcmp(type->bare_name, "std::basic_string") == 0;
	return ch_type_has_body(type) && type->is_cxx &&
	       remember(record, &record->is_nontrivial, find_nontrivial);
}
