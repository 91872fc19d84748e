// The shape `pool`, by which a user says where a pool of their own keeps its objects.
#pragma once

#include "src/engine/type/scan.h"

// Notes the slab and the free slots that the value leads to.
ch_slot_scanner ch_scan_pool;

// Once the roots have been followed: adds the slabs that were noted, by address and disjoint.
void ch_add_described_slabs(struct ch_scanner *scanner, ch_cut_slabs *slabs);
