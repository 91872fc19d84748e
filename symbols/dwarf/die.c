#include "symbols/dwarf/die.h"

#include "base/text.h"
#include "symbols/util/limits.h"

#include <string.h>

bool ch_tag_is_qualifier(int tag)
{
	return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
	       tag == DW_TAG_atomic_type || tag == DW_TAG_immutable_type;
}

bool ch_die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	bool flag;
	return dwarf_hasattr(die, attribute) &&
	       dwarf_formflag(dwarf_attr(die, attribute, &value), &flag) == 0 && flag;
}

uint64_t ch_die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute value;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr(die, attribute, &value), &number) == 0 ? number : otherwise;
}

// libdw looks for the target of DW_FORM_ref_sup4 in the file that refers to it, and not in the
// supplementary file. So none of its functions is left to follow a reference.
static bool resolve(Dwarf_Attribute *value, Dwarf_Die *ret)
{
	if (!value || (value->form != DW_FORM_ref_sup4 && value->form != DW_FORM_ref_sup8))
		return dwarf_formref_die(value, ret);
	Dwarf_Attribute number = *value;
	number.form = value->form == DW_FORM_ref_sup4 ? DW_FORM_data4 : DW_FORM_data8;
	number.code = DW_AT_const_value;
	Dwarf_Word offset;
	return dwarf_formudata(&number, &offset) == 0 &&
	       dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(value->cu)), offset, ret);
}

bool ch_die_follow(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Die target;
	if (!dwarf_hasattr(die, attribute) || !resolve(dwarf_attr(die, attribute, &value), &target))
		return false;
	*die = target;
	return true;
}

static bool follow_origin(Dwarf_Die *die)
{
	return ch_die_follow(die, DW_AT_abstract_origin) || ch_die_follow(die, DW_AT_specification);
}

Dwarf_Attribute *ch_die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *ret)
{
	if (dwarf_attr(die, attribute, ret))
		return ret;
	Dwarf_Die origin = *die;
	for (unsigned steps = 0; steps < CH_MAX_NESTING && follow_origin(&origin); steps++) {
		if (dwarf_attr(&origin, attribute, ret))
			return ret;
	}
	return NULL;
}

bool ch_die_has(Dwarf_Die *die, unsigned attribute)
{
	return ch_die_attribute(die, attribute, &(Dwarf_Attribute){0});
}

const char *ch_die_name(Dwarf_Die *die)
{
	Dwarf_Attribute value;
	const char *name = dwarf_formstring(ch_die_attribute(die, DW_AT_name, &value));
	return name && *name && *name != '.' ? name : NULL;
}

const char *ch_die_linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute value;
	const char *name = dwarf_formstring(ch_die_attribute(die, DW_AT_linkage_name, &value));
	return name ? name : dwarf_formstring(ch_die_attribute(die, DW_AT_MIPS_linkage_name, &value));
}

void ch_die_follow_signature(Dwarf_Die *die)
{
	ch_die_follow(die, DW_AT_signature);
}

bool ch_die_type(Dwarf_Die *die, Dwarf_Die *ret)
{
	Dwarf_Attribute value;
	Dwarf_Die type;
	if (!resolve(ch_die_attribute(die, DW_AT_type, &value), &type))
		return false;
	ch_die_follow_signature(&type);
	*ret = type;
	return true;
}

bool ch_die_plain_type(Dwarf_Die *die, Dwarf_Die *ret)
{
	for (unsigned steps = 0; steps < CH_MAX_NESTING && ch_die_type(die, ret); steps++) {
		int tag = dwarf_tag(ret);
		if (tag != DW_TAG_typedef && !ch_tag_is_qualifier(tag))
			return true;
		die = ret;
	}
	return false;
}

bool ch_die_core_type(Dwarf_Die *die, bool past_pointers, Dwarf_Die *ret)
{
	for (unsigned steps = 0; steps < CH_MAX_NESTING && ch_die_plain_type(die, ret); steps++) {
		int tag = dwarf_tag(ret);
		if (tag != DW_TAG_array_type && !(past_pointers && ch_tag_is_pointer(tag)))
			return true;
		die = ret;
	}
	return false;
}

uint32_t ch_die_line(Dwarf_Die *die)
{
	Dwarf_Attribute value;
	Dwarf_Word line;
	return dwarf_formudata(ch_die_attribute(die, DW_AT_decl_line, &value), &line) ? 0 : line;
}

Dwarf_Die ch_die_origin(Dwarf_Die *die)
{
	Dwarf_Die origin = *die;
	for (unsigned steps = 0; steps < CH_MAX_NESTING; steps++) {
		if (!follow_origin(&origin))
			break;
	}
	return origin;
}

bool ch_die_is_field(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	return tag == DW_TAG_inheritance ||
	       (tag == DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration));
}

bool ch_die_is_vtable_pointer(Dwarf_Die *member)
{
	const char *name = ch_die_flag(member, DW_AT_artificial) ? ch_die_name(member) : NULL;
	return name && ch_starts_with(name, "_vptr");
}

static bool member_location(Dwarf_Die *field, uint64_t *offset)
{
	Dwarf_Attribute value;
	Dwarf_Op *ops;
	size_t count;
	*offset = 0;
	if (!dwarf_attr(field, DW_AT_data_member_location, &value) ||
	    dwarf_formudata(&value, offset) == 0)
		return true;
	if (dwarf_getlocation(&value, &ops, &count) != 0 || count != 1 ||
	    ops->atom != DW_OP_plus_uconst)
		return false;
	*offset = ops->number;
	return true;
}

bool ch_die_field_offset(Dwarf_Die *field, uint64_t *bits)
{
	uint64_t offset;
	if (ch_die_number(field, DW_AT_virtuality, 0) || !member_location(field, &offset))
		return false;
	*bits = 8 * offset + ch_die_number(field, DW_AT_data_bit_offset, 0);
	// The older form counts from the high end of a storage unit.
	if (dwarf_hasattr(field, DW_AT_bit_offset))
		*bits += 8 * ch_die_number(field, DW_AT_byte_size, 0) -
		         ch_die_number(field, DW_AT_bit_offset, 0) -
		         ch_die_number(field, DW_AT_bit_size, 0);
	return true;
}
