// Finding struct malloc_par, which holds the start of the main heap and the mmapped totals.
#pragma once

#include "heapwalk/glibc/state.h"

// Fills the main arena's `params`, or leaves them zero.
void ch_glibc_find_params(const struct ch_glibc *glibc, struct ch_glibc_arena *arena);
