// From an address in the process to the DWARF of the code there.
#pragma once

#include "symbols/dwarf/outline.h"

// The unit whose code contains the address, or NULL.
struct ch_unit *ch_code_unit(struct ch_image *image, uint64_t address);
// The function that contains it.
bool ch_code_function(struct ch_image *image, uint64_t address, Dwarf_Die *ret);
// Finds up to `most` functions that start exactly there, and returns how many. They are copies of
// one inline function, or different functions whose identical code was folded.
size_t ch_code_functions_at(struct ch_image *image, uint64_t address, size_t most, Dwarf_Die *ret);
