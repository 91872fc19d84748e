// From all that the walkers noticed to one finding for each fault.
#pragma once

#include "base/model/heap.h"

// Drops the findings that only follow from another, sorts the rest, and warns of each.
void ch_findings_settle(struct ch_heap *heap);
