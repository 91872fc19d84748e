// Getting the walkers' findings ready to be named.
#pragma once

#include "base/model/heap.h"
#include "symbols/symbols.h"

// Adds a finding for an abort inside the allocator that no other explains. Then it puts each
// damaged block among the live ones, where the pointers that still lead to it give it a type and an
// owner. The heap's totals no longer match its blocks after that.
void ch_findings_prepare(const struct ch_process *process, struct ch_symbols *symbols,
                         struct ch_heap *heap);
