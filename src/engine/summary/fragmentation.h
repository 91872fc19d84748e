// Where the allocators' free bytes lie, and which live blocks keep them from being given back.
#pragma once

#include "base/model/heap.h"
#include "base/model/process.h"
#include "base/model/snapshot.h"
#include "src/engine/own/ownership.h"
#include "src/engine/summary/used_pages.h"

// The traversal must be over. The snapshot's allocators are numbered as the heap's are.
void ch_measure_fragmentation(const struct ch_process *process, const struct ch_heap *heap,
                              const struct ch_used_pages *used,
                              const struct ch_ownership *ownership, struct ch_snapshot *snapshot);
