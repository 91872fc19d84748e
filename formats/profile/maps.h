// From the map that ends a profile to the modules of its process.
#pragma once

#include "formats/profile/map_lines.h"

// Gives the process its modules and their mappings, and works out what the map does not state.
void ch_maps_describe(struct ch_map_lines *lines, struct ch_process *process);
