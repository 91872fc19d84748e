// Adding up the classes of blocks into a snapshot's owners, rows and edges.
#pragma once

#include "src/engine/model/detail.h"
#include "src/engine/own/ownership.h"
#include "src/engine/summary/held_ranges.h"

// For CH_DETAIL_GRAPH, the graph must have references, and they are used up.
void ch_tally_heap(struct ch_ownership *ownership, enum ch_detail detail, unsigned jobs,
                   struct ch_snapshot *snapshot, ch_held_ranges *held);
