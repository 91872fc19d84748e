// The program's types, loaded from DWARF on demand and merged across compilation units and
// modules: two pointers to ch_type are equal exactly when the types are.
//
// Qualifiers are dropped. So are typedefs, with two exceptions: a typedef of a scalar is a type of
// its own (`uint32_t`), and a struct, union or enum without a tag takes its typedef's name.
// References are pointers. A type lives as long as its ch_symbols. Nothing here is thread-safe,
// but what describes a type that is already known may be asked in an attempt (base/attempt.h).
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum ch_type_kind {
	CH_TYPE_VOID,
	CH_TYPE_BOOL,
	CH_TYPE_CHAR, // any character type, `unsigned char` and `uint8_t` too
	CH_TYPE_INTEGER,
	CH_TYPE_FLOAT,
	CH_TYPE_ENUM,
	CH_TYPE_POINTER,
	CH_TYPE_FUNCTION,
	CH_TYPE_ARRAY,
	CH_TYPE_STRUCT, // a class too
	CH_TYPE_UNION,
	CH_TYPE_OTHER, // a pointer to member, or anything unreadable
};

struct ch_type {
	uint32_t id; // dense, from 1
	enum ch_type_kind kind;
	uint64_t size;      // 0 for void, a function, and a type that is not complete
	uint64_t alignment; // when `alignas` sets it; else 0
	uint64_t count;     // of an array; 0 for `[]` and `[0]`. `T[2][3]` is an array of arrays.
	bool complete;      // false when no module defines it, or several do in different ways
	bool is_signed;
	bool is_reference;
	bool is_lambda;
	bool is_cxx; // defined in a C++ unit
	bool is_rust;
	bool is_variant; // the fields of one variant of a Rust enum
	// The qualified name without any template arguments or inline namespaces: "std::vector",
	// "std::_Rb_tree::_Rb_tree_impl", "mq::Topic". Empty for a type with no name of its own.
	const char *bare_name;
};

// As a programmer writes it, and the same for gcc and clang: no `struct`, no inline or anonymous
// namespaces, no default template arguments. "order *", "std::string", "std::map<int, Job>",
// "std::function<void()>", "unsigned long", "char[16]". A lambda is "<lambda in FUNCTION>", and
// any other type without a name "<anonymous struct>" (or union, or enum).
const char *ch_type_name(const struct ch_type *type);

// A typedef that names this struct or union, or NULL. The first by name when there are several.
const char *ch_type_alias(const struct ch_type *type);

// What a pointer points to, or an array's element; never NULL for these. A type that the
// pointer's own unit only declares is looked up in the other units and modules.
const struct ch_type *ch_type_target(const struct ch_type *type);

// The type that points to this one, whether or not the program has it.
const struct ch_type *ch_type_pointer(const struct ch_type *target, bool is_reference);

// An array of no elements is a flexible one.
const struct ch_type *ch_type_array(const struct ch_type *element, uint64_t count);

struct ch_member {
	// NULL for a base class and an anonymous struct or union. A lambda's captures have the names
	// that the source gives them.
	const char *name;
	const struct ch_type *type;
	uint64_t offset;
	uint16_t bit_offset, bit_size; // of a bit-field, counted from the low bit at `offset`
	bool is_base;
	bool is_vtable_pointer;
	const char *file; // of the declaration, or NULL
	uint32_t line;
};

struct ch_members {
	const struct ch_member *items;
	size_t count;
};

// The data members and non-virtual bases, in the order of declaration. DWARF is untrusted: a type
// may claim to contain itself, or a member that does not fit.
struct ch_members ch_type_members(const struct ch_type *type);

// Gives a struct that has no definition these members, which are copied. Their names are not.
void ch_type_define(const struct ch_type *type, struct ch_members members, uint64_t size);

// Every virtual base, direct or not and once each, at its offset in a complete object of this
// type. Those whose offset cannot be found are left out.
struct ch_members ch_type_virtual_bases(const struct ch_type *type);

// It, or a base, has a vtable pointer at offset 0.
bool ch_type_is_polymorphic(const struct ch_type *type);

// It, or a base or member, has a vtable pointer or a user-provided destructor, copy or move
// constructor: it is not trivially copyable.
bool ch_type_is_nontrivial(const struct ch_type *type);

// The template argument at this position, with packs flattened. NULL if it is not a type, or DWARF
// does not tell.
const struct ch_type *ch_type_argument(const struct ch_type *type, size_t index);

struct ch_enumerator {
	const char *name;
	uint64_t value; // cut to the size of the type
};

struct ch_enumerators {
	const struct ch_enumerator *items;
	size_t count;
};

struct ch_enumerators ch_type_enumerators(const struct ch_type *type);

struct ch_types {
	const struct ch_type *const *items;
	size_t count;
};

// The structs and classes that have this struct as a direct member (or an array of it) or as a
// direct base, by name. It searches the modules that define the type; an outer type whose bare
// name starts with "std::" or "__gnu_cxx::" is left out.
struct ch_types ch_type_embedders(const struct ch_type *type);

// A Rust enum with data is a union that has a member for each variant, and this to choose by. The
// states of async code are such members too, and have no names.
struct ch_variants {
	uint64_t offset; // of the discriminant, which lies inside the type
	unsigned size;   // 0 if it has none
	const uint64_t *values;
	size_t count;
	size_t otherwise; // the variant for every other value, or CH_NO_VARIANT
};

#define CH_NO_VARIANT SIZE_MAX

// NULL for any other type.
const struct ch_variants *ch_type_variants(const struct ch_type *type);
// The number of the member that these bytes of the enum hold, or CH_NO_VARIANT.
size_t ch_variant_in_use(const struct ch_variants *variants, const uint8_t *bytes);

// A Rust pointer of two words: an address, and then a length or a vtable. A Box of one word is a
// struct too, with the one member `pointer`.
struct ch_wide_pointer {
	const struct ch_type *target; // `dyn Trait`, an element, or a struct that ends with either
	const char *target_name;
	const struct ch_type *element; // NULL if the second word is a vtable
	uint64_t offset;               // of the first element
	bool is_text, is_reference;
};

// NULL for any other type.
const struct ch_wide_pointer *ch_type_wide_pointer(const struct ch_type *type);

// The type with `tail` in place of the `dyn Trait` that it is or ends with. NULL if it has none.
const struct ch_type *ch_type_with_tail(const struct ch_type *type, const struct ch_type *tail,
                                        uint64_t alignment);
