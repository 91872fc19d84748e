// The result of `strings`, as text.
#pragma once

#include "src/query/strings.h"
#include "src/render/display.h"

void ch_print_strings(const struct ch_display *display, const struct ch_strings *strings);
