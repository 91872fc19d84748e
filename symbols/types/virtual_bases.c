// DWARF does not give the offset of a virtual base, only the place in the vtable that holds it.
// The vtables of the complete class are read in place of an object's.
#include "symbols/types/vtable.h"

enum {
	MAX_BASES = 4096
};

struct base_walk {
	const struct ch_type *complete;
	CH_ARRAY(struct ch_member) found;
	unsigned visits;
};

// Both compilers write: dup, deref, a constant, minus, deref, plus.
static bool distance_in_vtable(Dwarf_Die *base, uint64_t *distance)
{
	Dwarf_Attribute location;
	Dwarf_Op *ops;
	size_t count;
	if (!dwarf_attr(base, DW_AT_data_member_location, &location) ||
	    dwarf_getlocation(&location, &ops, &count) != 0 || count != 6 || ops[3].atom != DW_OP_minus)
		return false;
	bool is_literal = ops[2].atom >= DW_OP_lit0 && ops[2].atom <= DW_OP_lit31;
	*distance = is_literal ? (uint64_t)(ops[2].atom - DW_OP_lit0) : ops[2].number;
	return true;
}

// `offset` is that of the derived class on entry, and of the base on return.
static bool locate_base(const struct ch_type *complete, Dwarf_Die *base, uint64_t *offset)
{
	struct ch_symbols *symbols = ch_type_record(complete)->symbols;
	uint64_t primary = ch_vtable_primary(complete);
	uint64_t point = primary ? ch_vtable_for_offset(symbols, primary, *offset) : 0;
	uint64_t distance, step;
	if (!point || !distance_in_vtable(base, &distance) ||
	    !ch_symbols_word(symbols, point - distance, &step))
		return false;
	*offset += symbols->process->cpu->word_size == 4 ? (uint64_t)(int32_t)step : step;
	return *offset < complete->size;
}

static bool is_found(const struct base_walk *walk, const struct ch_type *type)
{
	CH_FOR_EACH (member, &walk->found) {
		if (member->type == type)
			return true;
	}
	return false;
}

static void visit_bases(struct base_walk *walk, const struct ch_type *type, uint64_t offset)
{
	struct ch_type_record *record = ch_type_record(type);
	if (!ch_type_is_polymorphic(type) || !ch_symbols_descend(record->symbols))
		return;
	CH_EACH_CHILD (child, &record->die) {
		if (dwarf_tag(&child) != DW_TAG_inheritance || ++walk->visits > MAX_BASES)
			continue;
		struct ch_member base = {
		    .type = ch_type_of(record->symbols, &child), .offset = offset, .is_base = true};
		uint64_t bits;
		if (ch_die_field_offset(&child, &bits)) {
			visit_bases(walk, base.type, offset + bits / 8);
		} else if (!is_found(walk, base.type) &&
		           locate_base(walk->complete, &child, &base.offset)) {
			CH_PUSH(&walk->found, base);
			visit_bases(walk, base.type, base.offset);
		}
	}
	ch_symbols_ascend(record->symbols);
}

struct ch_members ch_type_virtual_bases(const struct ch_type *type)
{
	struct ch_type_record *record = ch_type_record(type);
	if (record->loaded.virtual_bases)
		return record->virtual_bases;
	ch_will_change_shared();
	record->loaded.virtual_bases = true;
	struct base_walk walk = {.complete = type};
	visit_bases(&walk, type, 0);
	record->virtual_bases = (struct ch_members){
	    ch_arena_copy(&record->symbols->arena, walk.found.items, walk.found.count,
	                  sizeof(*walk.found.items)),
	    walk.found.count,
	};
	CH_ARRAY_RELEASE(&walk.found);
	return record->virtual_bases;
}
