// Numbering the references, where the graph keeps them. A waiting pointer carries its number, so a
// lane takes these from ranges that were set aside for it before the round.
#pragma once

#include "src/engine/type/lane.h"

// For a pointer that lies at the address `from` in what is being scanned.
uint32_t ch_reference_add(struct ch_scanner *scanner, uint64_t from);
uint32_t ch_reference_copy(struct ch_scanner *scanner, uint32_t reference);

// Before each round of the lane.
void ch_references_set_aside(struct ch_graph *graph, struct ch_reference_room *room);
// True if the lane should end its round, before it has to give pointers up.
bool ch_references_run_low(const struct ch_reference_room *room);
// After its last round. Those that are left lead nowhere.
void ch_references_give_back(struct ch_graph *graph, const struct ch_reference_room *room);
