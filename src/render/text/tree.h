// The result of `tree`, as text.
#pragma once

#include "src/query/outline.h"
#include "src/render/display.h"

void ch_print_outline(const struct ch_display *display, const struct ch_outline *outline);
