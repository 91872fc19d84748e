#pragma once

#include "base/snapshot.h"

// A line that points to `frag`, if the allocators keep much that the program does not use.
void ch_print_fragmentation_hint(const struct ch_snapshot *snapshot);
