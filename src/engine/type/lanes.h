// When lanes are used: in rounds while they gain, and otherwise the leader goes on alone. All that
// decides it is counted in pointers, so time and threads have no say.
#pragma once

#include "src/engine/type/scanner.h"

// NULL if too few blocks are left to gain from them, or this trace lists references or values,
// whose order matters.
struct ch_lanes *ch_lanes_create(struct ch_scanner *leader);
void ch_lanes_destroy(struct ch_lanes *lanes);

// Gives each block that has no edge to this way, in this turn. What they lead to in earlier turns
// goes first. It returns when that turn is over.
void ch_lanes_start_at_unreached(struct ch_lanes *lanes, enum ch_way way, enum ch_turn turn);

// As ch_worklist_run.
void ch_lanes_run(struct ch_lanes *lanes, enum ch_turn last);
