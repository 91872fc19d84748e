// Where the memory of a process went: each mapped byte is put to exactly one use.
#pragma once

#include "base/model/heap.h"
#include "base/model/pools.h"
#include "src/engine/summary/held_ranges.h"
#include "src/engine/summary/used_pages.h"
#include "symbols/symbols.h"

// Fills snapshot->account.
void ch_account_memory(const struct ch_process *process, const struct ch_heap *heap,
                       const struct ch_pools *pools, struct ch_symbols *symbols,
                       const ch_held_ranges *held_ranges, const struct ch_used_pages *used,
                       struct ch_snapshot *snapshot);
