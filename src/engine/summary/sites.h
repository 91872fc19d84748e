// From raw allocation stacks to the sites of a snapshot.
#pragma once

#include "base/model/raw_sites.h"
#include "src/engine/model/pieces.h"
#include "symbols/symbols.h"

// Names the stacks, less the frames of the allocator and of the recorder, and adds up their blocks.
// Call it before ch_symbols_report, which then tells of the binaries that it missed.
//
// With `stack_of_block`, `live` is the table that it numbers, and the snapshot must have its rows
// and its `row` column already (ch_tally_heap, at CH_DETAIL_BLOCKS or more). Without, it is NULL.
// The objects in a slab have the slab's site. `pieces` is NULL if there are no pools.
void ch_name_sites(const struct ch_raw_sites *raw, const struct ch_blocks *live,
                   const struct ch_pieces *pieces, struct ch_symbols *symbols,
                   struct ch_snapshot *snapshot);
