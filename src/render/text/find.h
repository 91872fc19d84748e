// The result of `find`, as text.
#pragma once

#include "src/query/find.h"
#include "src/render/display.h"

void ch_print_find(const struct ch_display *display, const struct ch_find *find);
