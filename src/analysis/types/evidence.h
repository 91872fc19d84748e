// What the questions about types share: the dump, its symbols, and answers kept per type.
#pragma once

#include "base/names.h"
#include "src/analysis/index.h"
#include "src/analysis/types/layout.h"
#include "symbols/symbols.h"

// Why a block has its type.
enum ch_evidence {
	CH_EVIDENCE_NONE,
	CH_EVIDENCE_PART,     // a known type lies in it, but the whole is not known
	CH_EVIDENCE_POOL,     // several objects of one type lie in it
	CH_EVIDENCE_DECLARED, // a pointer says so, and its size says nothing
	CH_EVIDENCE_TEXT,     // it is filled by one C string
	CH_EVIDENCE_ARRAY,
	CH_EVIDENCE_EMBEDDED, // the one known type with the pointer's target at that offset
	CH_EVIDENCE_TAG,
	CH_EVIDENCE_POINTER,
	CH_EVIDENCE_SHAPE, // a container, known without DWARF
	CH_EVIDENCE_OWNED, // an owning pointer or a decoded container
	CH_EVIDENCE_VTABLE,
};

// What a block is.
struct ch_identity {
	ch_name name;               // 0 when unknown
	const struct ch_type *type; // of the object or the elements at `start`; may be NULL
	uint64_t start;
	uint64_t count; // of an array's elements; 0 when it is no array
	enum ch_evidence evidence;
};

struct ch_type_facts;

struct ch_typer {
	const struct ch_process *process;
	const struct ch_index *index;
	struct ch_symbols *symbols;
	struct ch_names *names;
	struct ch_arena arena;
	CH_ARRAY(struct ch_type_facts *) facts; // by type id
	struct ch_map class_names;              // by vtable
	struct ch_map tags;                     // the type that each tag names
	struct ch_field tagged_bases[4];        // each with the offset of its pointer tag
	size_t tagged_base_count;
	struct ch_map majorities; // by base and tag value
	size_t lessons;           // counts what was learnt too late for some block
	struct ch_types array_ended;
	bool has_array_ended;
	unsigned word;
	bool uses_libcxx; // rather than libstdc++
	bool uses_cxx;
};

// Each part is worked out when it is first needed.
struct ch_type_facts {
	uint64_t size; // also of a std::string that DWARF only declares
	uint64_t alignment;
	bool is_polymorphic, is_flexible, is_link, links_itself, is_bytes;
	bool is_library, is_all_floats, is_plain_char;
	bool is_named_header; // like `hdr` or `base`
	bool has_looked_for_tag;
	const struct ch_member *tag;
	ch_name name, array_name;
	const struct ch_checks *checks;
	const struct ch_embeddings *embeddings;
	const struct ch_plan *plan;
	struct ch_poll **polls; // of a union that is tagged in its low bits
};

// One pointer to one block whose bytes are all present.
struct ch_sighting {
	struct ch_typer *typer;
	const struct ch_hit *hit;
	const uint8_t *bytes;
	const struct ch_type *target;
	const struct ch_type_facts *facts;
};

void ch_typer_init(struct ch_typer *typer, const struct ch_process *process,
                   const struct ch_index *index, struct ch_symbols *symbols,
                   struct ch_names *names);
void ch_typer_release(struct ch_typer *typer);

struct ch_type_facts *ch_facts_create(struct ch_typer *typer, const struct ch_type *type);

static inline struct ch_type_facts *ch_facts(struct ch_typer *typer, const struct ch_type *type)
{
	if (type->id < typer->facts.count && typer->facts.items[type->id])
		return typer->facts.items[type->id];
	return ch_facts_create(typer, type);
}

ch_name ch_typer_name(struct ch_typer *typer, const struct ch_type *type);
// "order *[]"
ch_name ch_typer_array_name(struct ch_typer *typer, const struct ch_type *type);
// The type's name with a word after it: "std::string buffer".
ch_name ch_typer_part_name(struct ch_typer *typer, const struct ch_type *type, const char *part);
// The class, or for one of the library's wrappers what the user made: `Client` for make_shared.
ch_name ch_typer_class_name(struct ch_typer *typer, const struct ch_vtable *vtable);

// What the word at these bytes says if it is a vtable pointer, or NULL.
const struct ch_vtable *ch_typer_vtable(struct ch_typer *typer, const uint8_t *bytes);
