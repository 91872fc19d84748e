// Tallies a region's blocks by size. glibc has no slabs, so its classes are those of its caches for
// small sizes, and powers of two above them.
#pragma once

#include "heapwalk/glibc/state.h"

// Fills in the region's runs. Its `live` must hold only live blocks by now, and its `free` only
// those on bins and the top.
void ch_glibc_tally_region(const struct ch_glibc *glibc, struct ch_glibc_region *region,
                           const struct ch_blocks *cached);
