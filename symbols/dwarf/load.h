// Opening the DWARF of a module, with the dwz file that it refers into.
#pragma once

#include "symbols/files/image.h"

// Whether the DWARF has more than line tables. Compressed DWARF is not unpacked to tell.
bool ch_image_has_types(struct ch_image *image);
// NULL when there is none that can be used.
Dwarf *ch_image_dwarf(struct ch_image *image);
