// What the questions about types share: the dump, its symbols, and answers kept per type.
#pragma once

#include "base/attempt.h"
#include "src/engine/describe/plan.h"
#include "src/engine/model/index.h"

// Why a block has its type.
enum ch_evidence {
	CH_EVIDENCE_NONE,
	CH_EVIDENCE_PART,     // a known type lies in it, but the whole is not known
	CH_EVIDENCE_POOL,     // several objects of one type lie in it
	CH_EVIDENCE_DECLARED, // a pointer says so, and its size says nothing
	CH_EVIDENCE_TEXT,     // it is filled by one C string
	CH_EVIDENCE_FIT,      // no pointer says so, but only this struct fits its bytes
	CH_EVIDENCE_ARRAY,
	CH_EVIDENCE_EMBEDDED, // the one known type with the pointer's target at that offset
	CH_EVIDENCE_TAG,
	CH_EVIDENCE_POINTER,
	CH_EVIDENCE_SHAPE,    // a container, known without DWARF
	CH_EVIDENCE_OWNED,    // an owning pointer or a decoded container
	CH_EVIDENCE_RECORDED, // by an [object] section
	CH_EVIDENCE_VTABLE,
};

// What a block is.
struct ch_identity {
	ch_name name;               // 0 when unknown
	const struct ch_type *type; // of the object or the elements at `start`; may be NULL
	uint64_t start;
	uint64_t count; // of an array's elements; 0 when it is no array
	enum ch_evidence evidence;
	bool is_leaf; // it holds no pointers, by a description
};

// What is worked out from a type when it is first needed here.
struct ch_type_notes {
	bool has_looked_for_tag;
	ch_name pool_name;
	const struct ch_member *tag;
	const struct ch_checks *checks;
	const struct ch_embeddings *embeddings;
	struct ch_prefixes *prefixes;
	const struct ch_subtypes *subtypes;
};

typedef CH_ARRAY(struct ch_field) ch_field_list;

struct ch_typer {
	struct ch_type_catalog *catalog;
	const struct ch_process *process;
	const struct ch_index *index;
	struct ch_symbols *symbols;
	unsigned word;
	uint64_t *near_modules; // see ch_is_near_module
	struct ch_arena arena;
	CH_ARRAY(struct ch_type_notes *) notes;                 // by type id
	struct ch_map class_names, destroyed_names, coroutines; // see dynamic.c
	struct ch_map tags;                                     // the type that each tag names
	struct ch_map symbol_names;                             // by address; the typer stands for none
	struct ch_map fitting;       // the embeddings for a part, an offset and a size
	struct ch_map name_contests; // see embedding.c
	struct ch_types array_ended;
	bool has_array_ended;
	struct ch_object_kind *object_kinds; // see recorded.h
	size_t object_kind_count;
	struct ch_map recorded_names; // by the address of their text
	uint64_t last_unrecorded;     // the start of a block that is no such object

	// Gathered during a pass, and used from the next one on.
	ch_field_list tagged_bases, seen_tagged_bases; // each with the offset of its pointer tag
	struct ch_map majorities;                      // by base and tag value
};

// One pointer to one block whose bytes are all present.
struct ch_sighting {
	struct ch_typer *typer;
	const struct ch_hit *hit;
	const uint8_t *bytes;
	const struct ch_type *target;
	const struct ch_type_facts *facts;
};

void ch_typer_init(struct ch_typer *typer, struct ch_type_catalog *catalog,
                   const struct ch_index *index);
void ch_typer_release(struct ch_typer *typer);

// Puts to use what the pass has gathered. True if that could give some block another identity.
bool ch_typer_settle(struct ch_typer *typer);

static inline const struct ch_type_facts *ch_facts(struct ch_typer *typer,
                                                   const struct ch_type *type)
{
	return ch_catalog_facts(typer->catalog, type);
}

struct ch_type_notes *ch_notes_create(struct ch_typer *typer, const struct ch_type *type);

static inline struct ch_type_notes *ch_notes(struct ch_typer *typer, const struct ch_type *type)
{
	if (type->id < typer->notes.count && typer->notes.items[type->id])
		return typer->notes.items[type->id];
	return ch_notes_create(typer, type);
}

// The filter has a bit for each MiB of address, modulo this.
enum {
	CH_FILTER_BITS = 1 << 15,
	CH_FILTER_SHIFT = 20
};

// False for nearly every address that lies in no module.
static inline bool ch_is_near_module(const struct ch_typer *typer, uint64_t address)
{
	uint64_t bit = (address >> CH_FILTER_SHIFT) % CH_FILTER_BITS;
	return typer->near_modules[bit / 64] >> bit % 64 & 1;
}

// What the word at these bytes says if it is a vtable pointer, or NULL.
const struct ch_vtable *ch_typer_vtable(struct ch_typer *typer, const uint8_t *bytes);
// The symbol that starts at the address, or NULL.
const char *ch_symbol_at(struct ch_typer *typer, uint64_t address);
