#pragma once

#include "src/query/largest.h"
#include "src/render/display.h"

void ch_print_largest(const struct ch_display *display, const struct ch_largest *largest);
