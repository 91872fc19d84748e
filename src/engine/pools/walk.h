// Runs the pool walkers, with what they need to know of the binaries.
#pragma once

#include "src/engine/model/pieces.h"
#include "symbols/symbols.h"

// Fills `pools`, and starts `pieces` with their slabs.
void ch_find_pools(const struct ch_process *process, struct ch_symbols *symbols,
                   struct ch_heap *heap, struct ch_pools *pools, struct ch_pieces *pieces);
