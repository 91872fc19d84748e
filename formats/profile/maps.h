// The copy of /proc/self/maps that ends a profile.
#pragma once

#include "base/process.h"

// Adds the mapping, and to its module if it has one. False if the line is no mapping.
bool ch_maps_add(const char *line, struct ch_process *process);
// Drops the modules without code, and works out what the map does not state.
void ch_maps_finish(struct ch_process *process);
