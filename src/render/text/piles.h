#pragma once

#include "src/query/piles.h"
#include "src/render/display.h"

// Prints nothing if there are none.
void ch_print_piles(const struct ch_display *display, const struct ch_piles *piles);
