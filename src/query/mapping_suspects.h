// Suspects among the mappings outside the allocators.
#pragma once

#include "src/query/diff.h"

// Adds them to those of the diff, whose footprint must have used bytes. Returns the growth of all
// mappings, whether they are suspects or not.
uint64_t ch_find_mapping_suspects(struct ch_diff *diff, const struct ch_snapshot *const *snapshots);
