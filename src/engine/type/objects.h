// Objects that are not blocks of their own: those carved from a pool, a mapping or a stack, and the
// one known part of a block. Each is a vertex.
#pragma once

#include "src/engine/type/scanner.h"

// The bytes from the address to the end of the hit's block or, without one, of the slab or the
// root memory around it; 0 if it is in none of these.
uint64_t ch_room_at(const struct ch_scanner *scanner, const struct ch_hit *hit, uint64_t address);

// Adds an edge to the object that has this key, such as its type's id, at the address. If it is
// new, it is entered and true is returned, for the caller to scan it.
bool ch_enter_object(struct ch_scanner *scanner, const struct ch_pointer *pointer, uint32_t kind,
                     const struct ch_hit *hit, struct ch_range extent, uint32_t key);

// An untyped pointer to the address that lies in no memory, from a vertex in this block or in none.
struct ch_pointer ch_word_from(struct ch_scanner *scanner, struct ch_scope *scope, ch_vertex source,
                               ch_block block, uint64_t address);

// Follows the pointer to an object at the address. False unless that reads as the type, or one
// derived from it.
bool ch_visit_object(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                     const struct ch_type *type, const struct ch_hit *hit, uint64_t address);
// The same for a typed pointer into no block. It notes the dead ends that it finds.
bool ch_visit_outside(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      const struct ch_type *type);

// As ch_visit_object, from a block to a part of itself.
void ch_visit_own_part(struct ch_scanner *scanner, const struct ch_hit *hit,
                       const struct ch_identity *part);
// Visits every object in a root that its own tag identifies.
void ch_visit_tagged_objects(struct ch_scanner *scanner, ch_vertex vertex,
                             const struct ch_root *root);
