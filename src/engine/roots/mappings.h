// The mappings that the program may have made for itself, and that can have an owner.
#pragma once

#include "base/model/heap.h"
#include "base/model/process.h"

// All that is accessible, less modules, the allocators' memory, the main stack and `foreign`. The
// ranges are in order, and two that touch are different mappings.
void ch_mappings_find(const struct ch_process *process, const struct ch_heap *heap,
                      const ch_ranges *foreign, ch_ranges *mappings);
