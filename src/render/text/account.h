// The account of a process's memory, as `info` prints it.
#pragma once

#include "base/model/snapshot.h"
#include "src/render/display.h"

void ch_print_account(const struct ch_display *display, const struct ch_snapshot *snapshot);
