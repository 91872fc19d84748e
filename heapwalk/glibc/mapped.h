// Finding the chunks that have a mapping of their own.
#pragma once

#include "heapwalk/glibc/state.h"

// Adds a region, with its block, for each one in unclaimed memory.
void ch_glibc_find_mapped_chunks(struct ch_glibc *glibc);
