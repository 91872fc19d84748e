// Following pointers to the objects that an [object] section describes.
#pragma once

#include "src/engine/type/scanner.h"

// For a typed or untyped pointer into a block. False, with nothing done, if it is no such object.
bool ch_reach_recorded(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       const struct ch_hit *hit);

// After a pass from the roots: adds the edges that the `owner` lines have asked for.
void ch_add_side_edges(struct ch_scanner *scanner);
