// Growth in the memory that the allocators keep free.
#pragma once

#include "src/query/diff.h"

// Adds a suspect to the diff if there is enough of it. The footprint must have used bytes. Returns
// the growth in any case.
uint64_t ch_find_free_suspect(struct ch_diff *diff, const struct ch_snapshot *const *snapshots);
