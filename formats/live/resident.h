// Which pages of a stopped process count in its resident size.
#pragma once

#include "formats/live/mappings.h"

// Call it before any memory is read, which would bring pages in. False if /proc does not tell.
bool ch_resident_find(pid_t thread, const struct ch_live_mappings *mappings, ch_ranges *pages);
