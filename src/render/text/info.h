// The process of a snapshot, as `info` prints it.
#pragma once

#include "src/query/thread_groups.h"
#include "src/render/display.h"

void ch_print_info(const struct ch_display *display, const struct ch_snapshot *snapshot,
                   const struct ch_thread_groups *threads);
