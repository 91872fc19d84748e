// The result of `top`, as text.
#pragma once

#include "src/query/top.h"
#include "src/render/display.h"

// The table alone, with at most `usual` rows unless the display says otherwise.
void ch_print_top_table(const struct ch_display *display, const struct ch_top *top, size_t usual);

void ch_print_top(const struct ch_display *display, const struct ch_top *top);
