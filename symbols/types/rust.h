// What rustc's DWARF has that C's lacks: enums with data, boxes, and pointers with a second word.
#pragma once

#include "symbols/types/type_table.h"

// The struct's DW_TAG_variant_part, which makes it an enum with data.
bool ch_rust_variant_part(Dwarf_Die *die, Dwarf_Die *ret);
// Gives such an enum a member for each variant.
void ch_rust_load_variants(struct ch_type_record *record, Dwarf_Die *part);

// For the type's own members, as DWARF has them. Changes each to what the source would say, and
// returns how many are left.
size_t ch_rust_tidy_members(struct ch_type_record *record, struct ch_member *members, size_t count);

// A pointer DIE of a Rust unit.
const struct ch_type *ch_rust_read_pointer(struct ch_symbols *symbols, Dwarf_Die *die);
