// A type compiled into a flat list of the places where it can hold references.
//
// The slots cover every byte but padding. Whatever is not a pointer or a decoded container is
// scanned as untyped words, because programs keep pointers in integers and byte arrays. Only a
// decoder may declare that bytes hold no reference.
#pragma once

#include "src/analysis/trace/owners.h"
#include "src/analysis/types/identify.h"

// How strongly an edge speaks for ownership, strongest first.
enum ch_rank {
	CH_RANK_UNIQUE,     // a container's storage, or unique_ptr
	CH_RANK_SHARED,     // shared_ptr
	CH_RANK_LINK,       // the one chain that a struct is made to be part of
	CH_RANK_COLLECTION, // one of a table of pointers, or one of several chains
	CH_RANK_POINTER,
	CH_RANK_REFERENCE, // points into a block, or is named like a back pointer
	CH_RANK_OPAQUE,    // `void *` or `uintptr_t`
	CH_RANK_WORD,      // any other word that holds a block's address
	CH_RANK_INTERIOR,  // such a word, when it is not the block's start
	CH_RANK_NONE,
};

// Bytes of the process. The address is 0 for a value gathered from registers.
struct ch_view {
	uint64_t address;
	const uint8_t *bytes;
};

static inline struct ch_view ch_view_at(struct ch_view view, uint64_t offset)
{
	return (struct ch_view){view.address ? view.address + offset : 0, view.bytes + offset};
}

struct ch_tracer;
struct ch_site;

// Follows the references in one slot. The view starts at the slot.
typedef void ch_slot_scanner(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view);

enum ch_link {
	CH_LINK_NONE,
	CH_LINK_WHOLE,    // points to another of the plan's own type
	CH_LINK_EMBEDDED, // points to another of the struct that it is a member of
};

struct ch_slot {
	ch_slot_scanner *scan;
	uint64_t offset, size;
	const struct ch_access *step;
	const struct ch_type *type; // a pointer's target, an array's element, or a container
	const void *layout;         // the scanner's own
	enum ch_rank rank;
	enum ch_claim claim;
	enum ch_link link;
	// Integers beside this pointer that count its elements: a length, a capacity, or both.
	struct {
		int8_t offset;
		uint8_t size;
	} counts[2];
	uint8_t count_count;
	int8_t back_offset;    // from this link to its `prev`; 0 when it has none
	uint32_t link_offset;  // of this pointer in the struct that it links
	uint32_t entry_offset; // of the member of that struct which has this pointer in it
};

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
	bool has_types; // some slot is more than untyped words
	bool has_bytes; // some part is a byte array, where a pointer could lie unaligned
};

const struct ch_plan *ch_plan_compile(struct ch_tracer *tracer, const struct ch_type *type);
// A plan of the type's members, passing over the decoder that the type itself has.
const struct ch_plan *ch_plan_compile_members(struct ch_tracer *tracer, const struct ch_type *type);
// A plan for one member of a union, as if it were the only one.
const struct ch_plan *ch_plan_compile_alternative(struct ch_tracer *tracer,
                                                  const struct ch_type *holder,
                                                  const struct ch_member *member);
