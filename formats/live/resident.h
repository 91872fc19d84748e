// Which pages of a stopped process count in its resident size.
#pragma once

#include "base/model/process.h"
#include "formats/live/mappings.h"

// Call it once the memory is copied. Copying brings some pages in, and they would otherwise pass
// for growth at the next snapshot. Adds to `residency`, whose `is_known` must start as true.
void ch_resident_find(pid_t thread, const struct ch_live_mappings *mappings,
                      struct ch_residency *residency);
