// Scopes and places: plans and their slots, with the paths that lead to them.
#pragma once

#include "src/engine/type/scanner.h"

// With `elements`, such as "[]", the value lies among those of the vertex. Otherwise it is the
// vertex. `plan` may be NULL, for a scope that has only untyped words.
struct ch_scope *ch_scope_of_vertex(struct ch_scanner *scanner, const struct ch_plan *plan,
                                    struct ch_context context, const char *elements);
struct ch_scope *ch_scope_of_root(struct ch_scanner *scanner, const struct ch_root *root);
// For a value that lies in the place itself, such as an optional's. It becomes `inner`.
struct ch_scope *ch_scope_inside(struct ch_scanner *scanner, struct ch_slot_place *place,
                                 const struct ch_plan *plan);
// The same for the elements of a buffer that lies there.
struct ch_scope *ch_scope_of_elements(struct ch_scanner *scanner, struct ch_slot_place *place,
                                      const struct ch_plan *plan, const char *label);

void ch_place_resolve(struct ch_scanner *scanner, struct ch_slot_place *place);

// Names cost time, so they are put off until a pointer is found in the place.
static inline void ch_place_open(struct ch_scanner *scanner, struct ch_slot_place *place)
{
	if (!place->id)
		ch_place_resolve(scanner, place);
}

static inline struct ch_scope *
ch_place_inner(struct ch_scanner *scanner, struct ch_slot_place *place, const struct ch_type *type)
{
	return place->inner && place->inner->plan->type == type
	           ? place->inner
	           : ch_scope_inside(scanner, place, ch_plan_of(scanner->catalog, type));
}

// The place for the scope's untyped words.
struct ch_slot_place *ch_word_place(struct ch_scanner *scanner, struct ch_scope *scope);
// The place for one word of a class with no DWARF.
struct ch_slot_place *ch_offset_place(struct ch_scanner *scanner, ch_name class, uint64_t offset);
// The place that stands for the way from an object to what a table keeps for it.
struct ch_slot_place *ch_side_place(struct ch_scanner *scanner, ch_name part);
// The place for one word of a block of this size that has no type.
struct ch_slot_place *ch_bare_offset_place(struct ch_scanner *scanner, uint32_t size,
                                           uint32_t offset);
// The place of the pointer while one of its slot's cases holds.
struct ch_slot_place *ch_case_place(struct ch_scanner *scanner, struct ch_slot_place *place,
                                    size_t index);

// What a block that the place points to inherits. Only an array of unnamed pointers needs its name.
struct ch_context ch_context_beyond(const struct ch_scanner *scanner,
                                    const struct ch_slot_place *place, bool keeps_name);
