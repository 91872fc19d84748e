// A pointer to a slice or to a trait object is a struct of an address and a length or a vtable. Its
// target may also be a struct that ends with one of those, as the block of an `Arc<str>` does.
// DWARF then gives that struct the size of its other fields, and the last field the element's type.
#include "symbols/types/rust.h"

// The name of a pointer's target, within the pointer's own.
static const char *target_text(const char *name)
{
	static const char *const prefixes[] = {"&mut ", "&", "*const ", "*mut ", "Box<"};
	for (size_t i = 0; i < CH_LENGTH(prefixes); i++) {
		if (ch_starts_with(name, prefixes[i]))
			return name + strlen(prefixes[i]);
	}
	return NULL;
}

static const struct ch_member *keep(struct ch_symbols *symbols, const struct ch_member *members,
                                    size_t count)
{
	return ch_arena_copy(&symbols->arena, members, count, sizeof(*members));
}

const struct ch_type *ch_rust_read_pointer(struct ch_symbols *symbols, Dwarf_Die *die)
{
	const struct ch_type *target = ch_type_of(symbols, die);
	const struct ch_spelling *spelling = ch_die_name(die) ? ch_die_spelling(symbols, die) : NULL;
	if (!spelling)
		return ch_type_pointer(target, false);
	uint64_t identity = ch_hash_pair(ch_hash_text(spelling->name), target->id);
	struct ch_type_record *record = ch_type_known(symbols, identity);
	if (record)
		return &record->type;
	struct ch_type type = *ch_type_pointer(target, *spelling->name == '&');
	type.is_rust = true;
	record = ch_type_add(symbols, identity, spelling->name, type);
	if (!ch_starts_with(spelling->name, "Box<")) {
		record->target = target;
		return &record->type;
	}
	// As a struct, it can be described together with the boxes of slices and trait objects.
	record->type.kind = CH_TYPE_STRUCT;
	record->type.bare_name = spelling->bare;
	struct ch_member pointer = {.name = "pointer", .type = ch_type_pointer(target, false)};
	record->members = (struct ch_members){keep(symbols, &pointer, 1), 1};
	record->loaded.members = true;
	ch_type_mark_made_up(record);
	return &record->type;
}

static const struct ch_member *last_member(const struct ch_type *type)
{
	struct ch_members members = ch_type_members(type);
	return type->kind == CH_TYPE_STRUCT && members.count ? &members.items[members.count - 1] : NULL;
}

static void find_tail(struct ch_wide_pointer *wide)
{
	const struct ch_type *outer = wide->target;
	for (unsigned depth = 0; depth < CH_MAX_NESTING; depth++) {
		const struct ch_member *last = last_member(outer);
		if (!last || last->offset > UINT32_MAX)
			return;
		wide->element = last->type;
		wide->offset += last->offset;
		if (last->offset > outer->size || last->type->size > outer->size - last->offset)
			return;
		outer = last->type;
	}
}

static const struct ch_wide_pointer *read_wide_pointer(const struct ch_type *type)
{
	struct ch_symbols *symbols = ch_type_record(type)->symbols;
	unsigned word = symbols->process->cpu->word_size;
	const char *text = target_text(ch_type_name(type));
	struct ch_members members = ch_type_members(type);
	if (!text || members.count != 2 || members.items[0].type->kind != CH_TYPE_POINTER ||
	    members.items[0].offset || members.items[1].offset != word || !members.items[1].name)
		return NULL;
	struct ch_wide_pointer wide = {.target = ch_type_target(members.items[0].type),
	                               .is_reference = *ch_type_name(type) == '&'};
	wide.target_name = ch_type_name(wide.target);
	if (strcmp(members.items[1].name, "length") == 0) {
		wide.element = wide.target;
		wide.is_text = strcmp(text, "str") == 0 || strcmp(text, "str>") == 0;
		CH_AUTO_FREE char *slice = ch_format("[%s]", wide.target_name);
		if (wide.is_text || *text == '[')
			wide.target_name = wide.is_text ? "str" : ch_arena_strdup(&symbols->arena, slice);
		else
			find_tail(&wide);
		wide.is_text |= wide.element->size == 1 && ch_ends_with(wide.target_name, "<str>");
	} else if (strcmp(members.items[1].name, "vtable") != 0) {
		return NULL;
	}
	return ch_arena_copy(&symbols->arena, &wide, 1, sizeof(wide));
}

const struct ch_wide_pointer *ch_type_wide_pointer(const struct ch_type *type)
{
	struct ch_type_record *record = ch_type_record(type);
	if (!record->loaded.wide && type->is_rust && type->kind == CH_TYPE_STRUCT &&
	    type->size == 2 * record->symbols->process->cpu->word_size) {
		record->loaded.wide = true;
		record->wide = read_wide_pointer(type);
	}
	return record->wide;
}

static uint64_t round_up(uint64_t value, uint64_t alignment)
{
	return alignment ? (value + alignment - 1) / alignment * alignment : value;
}

static char *replaced(const char *text, const char *old, const char *new)
{
	const char *at = strstr(text, old);
	return at ? ch_format("%.*s%s%s", (int)(at - text), text, new, at + strlen(old))
	          : ch_strdup(text);
}

static const struct ch_type *with_tail(const struct ch_type *type, const struct ch_type *tail,
                                       uint64_t alignment, unsigned depth)
{
	if (ch_starts_with(ch_type_name(type), "dyn "))
		return tail;
	struct ch_symbols *symbols = ch_type_record(type)->symbols;
	const struct ch_member *last = last_member(type);
	const struct ch_type *inner =
	    last && depth < CH_MAX_NESTING ? with_tail(last->type, tail, alignment, depth + 1) : NULL;
	if (!inner || last->offset > UINT32_MAX || type->alignment > UINT32_MAX)
		return NULL;
	uint64_t identity = ch_hash_pair(ch_key_pair(type->id, inner->id), alignment);
	struct ch_type_record *record = ch_type_known(symbols, identity);
	if (record)
		return &record->type;

	struct ch_members members = ch_type_members(type);
	struct ch_member *copy = (struct ch_member *)keep(symbols, members.items, members.count);
	copy[members.count - 1].type = inner;
	copy[members.count - 1].offset = round_up(last->offset, CH_MAX(alignment, inner->alignment));
	struct ch_type whole = *type;
	whole.alignment = CH_MAX(type->alignment, CH_MAX(alignment, inner->alignment));
	whole.size = round_up(copy[members.count - 1].offset + inner->size, whole.alignment);
	const struct ch_type *unsized = last->type;
	for (unsigned i = 0; i < CH_MAX_NESTING && last_member(unsized); i++)
		unsized = last_member(unsized)->type;
	CH_AUTO_FREE char *name =
	    replaced(ch_type_name(type), ch_type_name(unsized), ch_type_name(tail));
	record = ch_type_add(symbols, identity, name, whole);
	record->members = (struct ch_members){copy, members.count};
	record->loaded.members = true;
	ch_type_mark_made_up(record);
	return &record->type;
}

const struct ch_type *ch_type_with_tail(const struct ch_type *type, const struct ch_type *tail,
                                        uint64_t alignment)
{
	return alignment <= UINT32_MAX && tail->size <= UINT32_MAX ? with_tail(type, tail, alignment, 0)
	                                                           : NULL;
}
