// The account of a process's memory, as `info` prints it.
#pragma once

#include "base/model/snapshot.h"
#include "src/render/text/print.h"

void ch_print_account(const struct ch_display *display, const struct ch_snapshot *snapshot);
// The line that says what takes the used memory, if that is known.
void ch_print_used(const struct ch_display *display, enum ch_style style,
                   const struct ch_snapshot *snapshot);

// The parts of a table of regions. The figures leave the line open for a name.
void ch_print_region_heading(const struct ch_display *display, const char *title);
void ch_print_region_figures(struct ch_extent extent, uint64_t count);
