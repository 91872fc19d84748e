// A type compiled into a flat list of the places where it can hold references.
//
// The slots cover every byte but padding. Whatever is not a pointer or a described container is
// scanned as untyped words, because programs keep pointers in integers and byte arrays. Only a
// description may declare that bytes hold no reference.
#pragma once

#include "src/engine/describe/rules.h"
#include "src/engine/describe/shape.h"
#include "src/engine/model/rank.h"

enum ch_slot_kind {
	CH_SLOT_WORDS,       // untyped
	CH_SLOT_CHARACTERS,  // untyped, and stale if they start with text
	CH_SLOT_UNDESCRIBED, // untyped, but a container may be told there by its shape
	CH_SLOT_POINTER,
	CH_SLOT_OPAQUE, // `void *`, or an integer as wide as a pointer
	CH_SLOT_ARRAY,
	CH_SLOT_UNION,
	CH_SLOT_SHAPE,
	CH_SLOT_GUARDED,   // members that count only while a condition holds
	CH_SLOT_COMPUTED,  // pointers that a rule finds. It has no size, and its one case is such a
	                   // pointer
	CH_SLOT_UNDECODED, // a container that no description fits
};

// What a pointer's declaration promises.
enum ch_claim {
	CH_POINTS_TO,
	CH_OWNS_ONE,
	CH_OWNS_MANY,
};

enum ch_link {
	CH_LINK_NONE,
	CH_LINK_WHOLE,    // points to another of the plan's own type
	CH_LINK_EMBEDDED, // points to another of the struct that it is a member of
};

// One step of the way from the start of a value to something inside it.
struct ch_access {
	const struct ch_access *before;
	const struct ch_member *member; // NULL for the elements of an array
	const struct ch_type *holder;   // the type that declares the member
};

// What a description says of a pointer or a union while its condition holds.
struct ch_slot_case {
	const struct ch_formula *condition; // or NULL
	int64_t object;                     // from the slot to the value that the condition reads
	const struct ch_slot *pointer;
	size_t alternative;
};

struct ch_alternative {
	const struct ch_member *member;
	const struct ch_plan *plan; // see ch_alternative_plan
};

struct ch_union {
	const struct ch_type *holder, *outer; // the second may be NULL
	uint64_t offset;                      // in `outer`
	const struct ch_member *tag;          // of `outer`, or NULL
	bool has_tag_bits; // pointers that share a word with an integer keep their tag in its low bits
	const struct ch_member_rule *rules;
	const struct ch_variants *variants; // of a Rust enum, each of which is an alternative; or NULL
	const char *name;                   // of the member that a transparent one is; or NULL
	bool owns;                          // as a rule says of that member
	size_t count;
	struct ch_alternative alternatives[];
};

struct ch_slot {
	enum ch_slot_kind kind;
	enum ch_rank rank;
	uint64_t offset, size;
	const struct ch_access *access;
	const struct ch_type *type; // a pointer's target, an array's element, a union or a container
	const struct ch_container *layout;
	const struct ch_plan *members; // of a guarded slot
	struct ch_union *choices;
	const struct ch_member_rule *rule; // of a computed slot
	const struct ch_slot_case *cases;
	size_t case_count;
	bool borrows;     // and so does every plain pointer inside it
	bool holds_bytes; // what it has or points to are only bytes
	enum ch_claim claim;
	// Integers beside this pointer that count its elements: a length, a capacity, or both.
	struct {
		int8_t offset;
		uint8_t size;
	} counts[2];
	uint8_t count_count;

	enum ch_link link;
	int8_t back_offset;   // from this link to its `prev`; 0 when it has none
	uint32_t link_offset; // of this pointer in the struct that it links
	// For chains whose heads and links point to whole elements, as those of <sys/queue.h> do.
	bool is_entry;
	uint32_t entry_offset;  // of the member of the element that has this link in it
	const char *entry_link; // for a head, the name of the link in its elements' entry
};

static inline bool ch_slot_is_untyped(const struct ch_slot *slot)
{
	return slot->kind == CH_SLOT_WORDS || slot->kind == CH_SLOT_CHARACTERS ||
	       (slot->kind == CH_SLOT_OPAQUE && slot->rank == CH_RANK_WORD && !slot->case_count);
}

struct ch_plan {
	uint32_t id;
	const struct ch_type *type;
	uint64_t size;
	struct ch_slot *slots;
	size_t count;
	// The array that the type ends with, for a block that goes on past the type; or NULL.
	const struct ch_slot *tail;
	bool only_words; // no slot has a name or a type
	bool has_padding;
	bool has_types;   // some slot is more than untyped words
	bool has_bytes;   // some part is a byte array, where a pointer could lie unaligned
	bool has_unnamed; // some slot goes by the name of whatever holds the value
};

const struct ch_plan *ch_plan_compile(struct ch_type_catalog *catalog, const struct ch_type *type);

static inline const struct ch_plan *ch_plan_of(struct ch_type_catalog *catalog,
                                               const struct ch_type *type)
{
	struct ch_type_facts *facts = ch_catalog_facts(catalog, type);
	if (!facts->plan)
		facts->plan = ch_plan_compile(catalog, type);
	return facts->plan;
}

// A plan for one member of a union, as if it were the only one.
const struct ch_plan *ch_alternative_plan(struct ch_type_catalog *catalog, struct ch_union *choices,
                                          size_t index);

// The first enum, or the first integer with a name like `kind`; or NULL.
const struct ch_member *ch_tag_member(const struct ch_type_catalog *catalog,
                                      const struct ch_type *type);
