// Executable bytes that a process has mapped and never uses: those between the end of a module's
// code and the end of that page.
#pragma once

#include "formats/live/mappings.h"

// The address of `size` such bytes in this mapping, a multiple of 8; or 0. `memory` is /proc/N/mem.
uint64_t ch_padding_find(int memory, const struct ch_live_mappings *mappings,
                         const struct ch_live_mapping *mapping, size_t size);
