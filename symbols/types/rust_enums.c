// An enum with data is a struct around a DW_TAG_variant_part. Each variant is a struct of the whole
// enum's size. The discriminant may be a tag of its own, or lie inside a field of one variant and
// have values that the field cannot have; that variant then states no value.
#include "symbols/dwarf/lines.h"
#include "symbols/types/rust.h"

#include "base/cursor.h"

bool ch_rust_variant_part(Dwarf_Die *die, Dwarf_Die *ret)
{
	CH_EACH_CHILD (child, die) {
		if (dwarf_tag(&child) == DW_TAG_variant_part) {
			*ret = child;
			return true;
		}
	}
	return false;
}

// Of a 128-bit value, the low half tells the variants apart.
static bool read_value(Dwarf_Die *variant, unsigned size, uint64_t *value)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	if (!dwarf_attr(variant, DW_AT_discr_value, &attribute))
		return false;
	*value = dwarf_formblock(&attribute, &block) == 0
	             ? ch_load(block.data, CH_MIN(block.length, 8))
	             : ch_die_number(variant, DW_AT_discr_value, 0);
	*value &= size < 8 ? (UINT64_C(1) << 8 * size) - 1 : UINT64_MAX;
	return true;
}

static void read_discriminant(struct ch_type_record *record, Dwarf_Die part,
                              struct ch_variants *ret)
{
	uint64_t bits;
	if (!ch_die_follow(&part, DW_AT_discr) || !ch_die_field_offset(&part, &bits))
		return;
	uint64_t size = CH_MIN(ch_type_of(record->symbols, &part)->size, 8);
	if (bits / 8 <= record->type.size && size <= record->type.size - bits / 8) {
		ret->offset = bits / 8;
		ret->size = size;
	}
}

void ch_rust_load_variants(struct ch_type_record *record, Dwarf_Die *part)
{
	struct ch_symbols *symbols = record->symbols;
	struct ch_variants *variants = CH_ARENA_NEW(&symbols->arena, struct ch_variants);
	read_discriminant(record, *part, variants);
	CH_ARRAY(struct ch_member) members = {0};
	CH_ARRAY(uint64_t) values = {0};
	variants->otherwise = CH_NO_VARIANT;
	CH_EACH_CHILD (variant, part) {
		Dwarf_Die die;
		if (dwarf_tag(&variant) != DW_TAG_variant || dwarf_child(&variant, &die) != 0)
			continue;
		struct ch_member member = {.type = ch_type_of(symbols, &die),
		                           .name = ch_die_name(&die),
		                           .file = ch_die_file(symbols, &die, DW_AT_decl_file),
		                           .line = ch_die_line(&die)};
		if (member.type->size > record->type.size)
			continue;
		// The states of async code are numbered, and the source names none of them.
		if (member.name && *member.name >= '0' && *member.name <= '9')
			member.name = NULL;
		uint64_t value = 0;
		if (!read_value(&variant, variants->size, &value))
			variants->otherwise = members.count;
		CH_PUSH(&members, member);
		CH_PUSH(&values, value);
	}
	variants->count = members.count;
	variants->values =
	    ch_arena_copy(&symbols->arena, values.items, values.count, sizeof(*values.items));
	record->variants = variants;
	record->members = (struct ch_members){
	    ch_arena_copy(&symbols->arena, members.items, members.count, sizeof(*members.items)),
	    members.count};
	CH_ARRAY_RELEASE(&members);
	CH_ARRAY_RELEASE(&values);
}

const struct ch_variants *ch_type_variants(const struct ch_type *type)
{
	if (type->is_rust && type->kind == CH_TYPE_UNION)
		ch_type_members(type);
	return ch_type_record(type)->variants;
}

size_t ch_variant_in_use(const struct ch_variants *variants, const uint8_t *bytes)
{
	uint64_t value = variants->size ? ch_load(bytes + variants->offset, variants->size) : 0;
	for (size_t i = 0; variants->size && i < variants->count; i++) {
		if (variants->values[i] == value && i != variants->otherwise)
			return i;
	}
	return variants->otherwise;
}

// Every state of an async function lists its arguments, but the first poll moves them all out.
static struct ch_members moved_arguments(struct ch_type_record *record)
{
	const char *name = ch_die_name(&record->die);
	Dwarf_Die outer;
	if (!name || strcmp(name, "Unresumed") == 0 ||
	    !ch_die_scope(record->symbols, &record->die, &outer) || !ch_die_name(&outer) ||
	    !ch_starts_with(ch_die_name(&outer), "{async_fn_env") ||
	    !ch_symbols_descend(record->symbols))
		return (struct ch_members){0};
	struct ch_members states = ch_type_members(ch_type_from_die(record->symbols, &outer));
	struct ch_members first = states.count ? ch_type_members(states.items[0].type) : states;
	ch_symbols_ascend(record->symbols);
	return first;
}

static bool is_among(struct ch_members members, const struct ch_member *member)
{
	for (size_t i = 0; i < members.count; i++) {
		if (members.items[i].offset == member->offset && members.items[i].type == member->type)
			return true;
	}
	return false;
}

static const char *source_name(const char *name)
{
	if (ch_starts_with(name, "__") && name[2] >= '0' && name[2] <= '9')
		return name + strlen("__");
	if (strcmp(name, "__awaitee") == 0)
		return "await";
	return ch_starts_with(name, "_ref__") ? name + strlen("_ref__") : name;
}

size_t ch_rust_tidy_members(struct ch_type_record *record, struct ch_member *members, size_t count)
{
	struct ch_members moved = moved_arguments(record);
	size_t kept = 0;
	for (struct ch_member *member = members; member < members + count; member++) {
		if (member->name)
			member->name = source_name(member->name);
		if (!is_among(moved, member))
			members[kept++] = *member;
	}
	return kept;
}
