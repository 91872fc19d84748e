// The part of a snapshot that describes the process rather than its blocks.
#pragma once

#include "base/model/heap.h"
#include "base/model/pools.h"
#include "src/engine/summary/held_ranges.h"
#include "src/engine/summary/used_pages.h"
#include "symbols/symbols.h"

// Call it last: DWARF that proves unreadable changes its module's debug status.
void ch_describe_process(const struct ch_process *process, const struct ch_heap *heap,
                         const struct ch_pools *pools, struct ch_symbols *symbols,
                         const ch_held_ranges *held_ranges, const struct ch_used_pages *used,
                         struct ch_snapshot *snapshot);
// Only the modules.
void ch_describe_modules(const struct ch_process *process, struct ch_symbols *symbols,
                         struct ch_snapshot *snapshot);
