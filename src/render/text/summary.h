// What `snap` prints of a new snapshot.
#pragma once

#include "src/query/summary.h"
#include "src/render/display.h"

void ch_print_summary(const struct ch_display *display, const struct ch_summary *summary);
