// Finding the files of a module. A file from another build is never taken.
#pragma once

#include "symbols/files/image.h"

// Opens image->binary, or else may set image->mismatch.
void ch_locate_binary(struct ch_image *image);
// Opens image->debug, a separate file with DWARF or at least a symbol table.
void ch_locate_debug(struct ch_image *image);
// Opens image->shared_debug, given what .gnu_debugaltlink says of it.
void ch_locate_shared_debug(struct ch_image *image, const char *name, struct ch_build_id id);
