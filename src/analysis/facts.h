// The part of a snapshot that describes the process rather than its blocks.
#pragma once

#include "base/heap.h"
#include "symbols/symbols.h"

// Call it last: a module's debug status depends on what has been asked of it.
void ch_describe_process(const struct ch_process *process, const struct ch_heap *heap,
                         struct ch_symbols *symbols, struct ch_snapshot *snapshot);
