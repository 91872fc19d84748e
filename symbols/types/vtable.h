// The vtables of one class, which lie together: the primary one, then one for each further base.
#pragma once

#include "symbols/types/type_table.h"

// The address point of the class's primary vtable, or 0.
uint64_t ch_vtable_primary(const struct ch_type *type);
// The address point for the base at this offset in a complete object, or 0.
uint64_t ch_vtable_for_offset(struct ch_symbols *symbols, uint64_t primary, uint64_t offset);
