// Which suspects grew in a pool, and where that pool lies.
#pragma once

#include "src/query/diff.h"
#include "src/query/pool_views.h"

// Gives `pool` and `kind` to the diff's suspects, which must all be nodes of the views' tree.
// Returns how much of their growth lies outside malloc.
uint64_t ch_mark_pool_suspects(struct ch_diff *diff, const struct ch_pool_views *views);
