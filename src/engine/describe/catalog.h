// The describe stage: what DWARF and the descriptions together say of each type. An entry is worked
// out when it is first asked for, from the type alone, and never changes afterwards.
#pragma once

#include "base/attempt.h"
#include "base/names.h"
#include "src/engine/describe/descriptions.h"
#include "src/engine/describe/expression.h"
#include "src/engine/describe/layout.h"
#include "src/engine/describe/words.h"
#include "symbols/symbols.h"

// The keys of [names].
enum ch_name_list {
	CH_NAMES_CHAIN,
	CH_NAMES_BRANCH,
	CH_NAMES_BACK_LINK,
	CH_NAMES_BACK,
	CH_NAMES_END,
	CH_NAMES_NOT_END,
	CH_NAMES_COUNT,
	CH_NAMES_LENGTH,
	CH_NAMES_SIZE,
	CH_NAMES_CAPACITY,
	CH_NAMES_TAG,
	CH_NAMES_TAG_FILLER,
	CH_NAMES_HEADER,
	CH_NAMES_ADDRESS,
	CH_NAMES_STALE,
	CH_NAMES_IO_VARIABLES,
	CH_NAMES_ALLOCATOR_OBJECTS,
	CH_NAMES_LIBRARY_TYPES,
	CH_NAMES_RUST_LIBRARY_TYPES,
	CH_NAMES_RUST_CALLERS,
	CH_NAMES_HIDDEN_TYPES,
	CH_NAMES_HIDDEN_MEMBERS,
	CH_NAMES_CXX_MODULES,
	CH_NAMES_OTHER_CXX_MODULES,
	CH_NAME_LISTS
};

// A section, and what became of it for one type.
struct ch_application {
	const struct ch_section *section;
	const struct ch_type *type; // or NULL
	const char *problem;        // NULL if it applied
	bool is_provisional;        // only its name and `when` have been tried
};

struct ch_type_facts {
	uint64_t size; // also of a type that DWARF only declares, if a description gives it
	uint64_t alignment;
	bool is_polymorphic, is_flexible, is_link, links_itself, is_bytes;
	bool is_all_floats, is_plain_char;
	bool is_library;       // a part of the language, from which no struct is derived
	bool is_hidden;        // paths leave out its members
	bool is_shown;         // paths give its members as they give elements
	bool is_transparent;   // its member is what the user's member says that it is
	bool is_borrowed;      // no pointer to it owns it
	bool is_uninitialized; // in part, so its bytes prove nothing
	bool is_header;        // a payload follows it, so it is no element of an array
	bool is_named_header;
	bool is_generic;        // a C struct that descriptions give arguments; see structs.h
	bool is_pointed_inside; // pointers to it lead anywhere in its block
	bool has_subtypes;
	const struct ch_section *const *sections; // those whose name and `when` fit, the user's first
	size_t section_count;
	bool has_bound_layout, has_bound_string;
	const struct ch_formula *const *string; // the terms of its `string`, or NULL
	const struct ch_container *layout;
	const struct ch_plan *plan, *owning_plan; // the second is for a pointer; see element_plan.h
	const struct ch_formula *dispatch; // the address of a function of its true class, or NULL
	ch_name name, array_name;
};

struct ch_type_catalog {
	const struct ch_process *process;
	struct ch_symbols *symbols;
	struct ch_names *names;
	unsigned word;
	const struct ch_descriptions *users; // never NULL
	struct ch_descriptions built_in;
	CH_ARRAY(const struct ch_section *) sections; // the user's first
	const char *name_lists[CH_NAME_LISTS];
	bool uses_cxx;
	bool uses_other_cxx;                    // than GCC's library
	CH_ARRAY(struct ch_type_facts *) facts; // by type id
	CH_ARRAY(struct ch_application) applications;
	struct ch_map made_types, tried_structs; // see structs.h
	struct ch_map searches;                  // see search.h
	struct ch_map targets;                   // see targets.h
	struct ch_map instances; // of generic Rust types, by a function that has their arguments
	uint32_t plan_count;
	unsigned depth;
	struct ch_arena arena;
};

// `users` may be NULL.
struct ch_type_catalog *ch_type_catalog_create(const struct ch_process *process,
                                               struct ch_symbols *symbols, struct ch_names *names,
                                               const struct ch_descriptions *users);
void ch_type_catalog_destroy(struct ch_type_catalog *catalog);
CH_DEFINE_AUTO(ch_type_catalog)

struct ch_type_facts *ch_catalog_add_facts(struct ch_type_catalog *catalog,
                                           const struct ch_type *type);

static inline struct ch_type_facts *ch_catalog_facts(struct ch_type_catalog *catalog,
                                                     const struct ch_type *type)
{
	if (type->id < catalog->facts.count && catalog->facts.items[type->id])
		return catalog->facts.items[type->id];
	return ch_catalog_add_facts(catalog, type);
}

// Whether the name, which may be NULL, has one of the list's words.
static inline bool ch_name_says(const struct ch_type_catalog *catalog, const char *name,
                                enum ch_name_list list)
{
	return ch_name_has_word(name, catalog->name_lists[list]);
}

static inline bool ch_catalog_is_users(const struct ch_type_catalog *catalog,
                                       const struct ch_section *section)
{
	return (uintptr_t)section - (uintptr_t)catalog->users->sections.items <
	       catalog->users->sections.count * sizeof(*section);
}

bool ch_catalog_has_module(const struct ch_type_catalog *catalog, const char *patterns);
// The value of a key in the sections of one kind, or NULL.
const char *ch_catalog_lookup(const struct ch_type_catalog *catalog, enum ch_section_kind kind,
                              const char *key);
// The first such setting among the sections that fit the type, or NULL.
const struct ch_setting *ch_catalog_setting(struct ch_type_catalog *catalog,
                                            const struct ch_type *type, const char *key);

struct ch_binding ch_binding_for(struct ch_type_catalog *catalog, const struct ch_type *type);
// False, with the problem set, unless the section's `when` holds.
bool ch_section_applies(struct ch_binding *binding, const struct ch_section *section);
// Records the outcome of a binding, and clears its problem. True if there was none.
bool ch_catalog_note(struct ch_binding *binding, const struct ch_section *section);

// The array that a struct ends with, however deeply nested, unless that is inside a library's.
struct ch_field ch_last_array(const struct ch_type_catalog *catalog, const struct ch_type *type);

ch_name ch_catalog_name(struct ch_type_catalog *catalog, const struct ch_type *type);
// "order *[]"
ch_name ch_catalog_array_name(struct ch_type_catalog *catalog, const struct ch_type *type);
// The type's name with a word after it: "std::string buffer".
ch_name ch_catalog_part_name(struct ch_type_catalog *catalog, const struct ch_type *type,
                             const char *part);
// The class, or what a description calls it: `Client` for the block of make_shared<Client>.
ch_name ch_catalog_class_name(struct ch_type_catalog *catalog, const char *class_name);
// What holds of the first words of such a block once its object is destroyed; or NULL.
const struct ch_formula *ch_catalog_destroyed(struct ch_type_catalog *catalog,
                                              const char *class_name);

enum {
	CH_DESTROYED_WORDS = 2
};
