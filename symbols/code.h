// From an address in the process to the DWARF of the code there.
#pragma once

#include "symbols/outline.h"

// The unit whose code contains the address, or NULL.
struct ch_unit *ch_code_unit(struct ch_image *image, uint64_t address);
// The function that contains it. `entry` is where the part of the function with the address starts.
bool ch_code_function(struct ch_image *image, uint64_t address, Dwarf_Die *ret, uint64_t *entry);
