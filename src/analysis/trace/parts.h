// Objects that are not blocks of their own: those carved from a pool, a mapping or a stack.
#pragma once

#include "src/analysis/trace/tracer.h"

// The bytes from the address to the end of the hit's block or, without one, of the root memory
// around it; 0 if it is in neither.
uint64_t ch_room_at(const struct ch_tracer *tracer, const struct ch_hit *hit, uint64_t address);

// Scans the object at the address, once, if it reads as the type or one derived from it.
void ch_visit_object(struct ch_tracer *tracer, struct ch_node *node, const struct ch_type *type,
                     const struct ch_hit *hit, uint64_t address);

// Visits every object in the range that its own tag identifies.
void ch_visit_tagged_objects(struct ch_tracer *tracer, struct ch_node *node, struct ch_range range);
