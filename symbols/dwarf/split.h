// Split DWARF: a skeleton unit in the binary names the .dwo file that has its types and variables.
#pragma once

#include "symbols/files/image.h"

// Replaces the DIE of a skeleton unit by that of its split unit. If that is not to be had, it
// returns false and notes the image's missing part.
bool ch_split_resolve(struct ch_image *image, Dwarf_Die *root);
// Whether the DWARF has any unit but skeletons that cannot be resolved.
bool ch_split_has_units(struct ch_image *image);
// The path of the .dwp package beside the image's DWARF, which the caller frees; or NULL.
char *ch_split_package(struct ch_image *image);
