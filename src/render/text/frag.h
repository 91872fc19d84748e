// A snapshot's fragmentation, as text.
#pragma once

#include "base/model/snapshot.h"
#include "src/render/display.h"

// A line that points to `frag`, if the allocators keep much that the program does not use.
void ch_print_fragmentation_hint(const struct ch_snapshot *snapshot);

void ch_print_fragmentation(const struct ch_display *display, const struct ch_snapshot *snapshot);
