// Small questions about one DIE. Damage reads as absence.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#define CH_EACH_CHILD(child, parent)                                                               \
	for (Dwarf_Die child, *child##_left = dwarf_child(parent, &(child)) == 0 ? &(child) : NULL;    \
	     child##_left;                                                                             \
	     child##_left = dwarf_siblingof(child##_left, child##_left) == 0 ? child##_left : NULL)

// Unique among all the DIEs that are open.
static inline uint64_t ch_die_key(const Dwarf_Die *die)
{
	return (uintptr_t)die->addr;
}

static inline bool ch_tag_is_record(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

// A struct, class, union or enum.
static inline bool ch_tag_is_tagged(int tag)
{
	return ch_tag_is_record(tag) || tag == DW_TAG_enumeration_type;
}

static inline bool ch_tag_is_pointer(int tag)
{
	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
}

static inline bool ch_tag_is_template_parameter(int tag)
{
	return tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
	       tag == DW_TAG_GNU_template_template_param || tag == DW_TAG_GNU_template_parameter_pack;
}

bool ch_tag_is_qualifier(int tag);

// These look at the DIE alone.
bool ch_die_flag(Dwarf_Die *die, unsigned attribute);
uint64_t ch_die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);

// These also look at what it completes or is an instance of. `ret` may be `die`.
bool ch_die_has(Dwarf_Die *die, unsigned attribute);
// `ret`, or NULL for none.
Dwarf_Attribute *ch_die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *ret);
// NULL for no name, and for the names that gcc invents.
const char *ch_die_name(Dwarf_Die *die);
const char *ch_die_linkage_name(Dwarf_Die *die);
// False for void. The stub of a type that lies in a type unit is followed.
bool ch_die_type(Dwarf_Die *die, Dwarf_Die *ret);
// The same, past typedefs and qualifiers.
bool ch_die_plain_type(Dwarf_Die *die, Dwarf_Die *ret);
// The same, past arrays too and, if asked, pointers.
bool ch_die_core_type(Dwarf_Die *die, bool past_pointers, Dwarf_Die *ret);
uint32_t ch_die_line(Dwarf_Die *die);

// Replaces the DIE by the one that its own attribute refers to. False, with no change, for none.
bool ch_die_follow(Dwarf_Die *die, unsigned attribute);
// Replaces the stub of a type by the type in its type unit.
void ch_die_follow_signature(Dwarf_Die *die);
// The declaration that the DIE completes or is an instance of, which sits in its true scope.
Dwarf_Die ch_die_origin(Dwarf_Die *die);

// A member that takes room in each object, or a base class.
bool ch_die_is_field(Dwarf_Die *die);
bool ch_die_is_vtable_pointer(Dwarf_Die *member);
// In bits, from the start of the enclosing type. False for a virtual base.
bool ch_die_field_offset(Dwarf_Die *field, uint64_t *bits);

static inline const char *ch_die_own_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	return dwarf_formstring(dwarf_attr(die, attribute, &value));
}
