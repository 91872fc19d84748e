// Making types, from DIEs and from one another.
#pragma once

#include "base/attempt.h"
#include "symbols/files/context.h"
#include "symbols/names/naming.h"

enum ch_answer {
	CH_NOT_ASKED,
	CH_NO,
	CH_YES
};

// What lies behind every ch_type.
struct ch_type_record {
	struct ch_type type;
	struct ch_symbols *symbols;
	Dwarf_Die die; // of a struct, union or enum: the first definition met, or a declaration
	const char *name;
	size_t name_gap; // where a declarator goes in the name: before "[4]" or "(int)"
	const struct ch_type *target;

	struct {
		bool members, virtual_bases, enumerators, embedders, alias, arguments, wide;
	} loaded;
	const struct ch_variants *variants;
	const struct ch_wide_pointer *wide;
	struct ch_members members, virtual_bases;
	struct ch_enumerators enumerators;
	struct ch_types embedders, arguments;
	const char *alias;
	enum ch_answer is_polymorphic, is_nontrivial;
	uint64_t vtable; // its primary address point, once one is known
};

static inline struct ch_type_record *ch_type_record(const struct ch_type *type)
{
	return (struct ch_type_record *)type;
}

// It is a struct or union, and has a definition.
static inline bool ch_type_has_body(const struct ch_type *type)
{
	return type->complete && (type->kind == CH_TYPE_STRUCT || type->kind == CH_TYPE_UNION);
}

// For a struct that has no DIE, whose members its maker sets.
static inline void ch_type_mark_made_up(struct ch_type_record *record)
{
	record->loaded.virtual_bases = record->loaded.embedders = record->loaded.alias = true;
	record->is_polymorphic = record->is_nontrivial = CH_NO;
}

// Types are kept by a hash of all that identifies them. The first gives NULL for a new one.
struct ch_type_record *ch_type_known(const struct ch_symbols *symbols, uint64_t identity);
struct ch_type_record *ch_type_add(struct ch_symbols *symbols, uint64_t identity, const char *name,
                                   struct ch_type type);

// The type that the DIE is. Never NULL: what cannot be read is CH_TYPE_OTHER.
const struct ch_type *ch_type_from_die(struct ch_symbols *symbols, Dwarf_Die *die);
// The type that the DIE has: void if it names none.
const struct ch_type *ch_type_of(struct ch_symbols *symbols, Dwarf_Die *die);

const struct ch_type *ch_type_scalar(struct ch_symbols *symbols, const char *name,
                                     enum ch_type_kind kind, uint64_t size, bool is_signed);

// Finds whether all the types that are offered are one. Zero-initialised, it has seen none.
struct ch_choice {
	const struct ch_type *type;
	bool is_ambiguous;
};

static inline void ch_choice_offer(struct ch_choice *choice, const struct ch_type *type)
{
	choice->is_ambiguous |= choice->type && choice->type != type;
	choice->type = type;
}

// NULL for none, or several.
static inline const struct ch_type *ch_choice_result(struct ch_choice choice)
{
	return choice.is_ambiguous ? NULL : choice.type;
}
