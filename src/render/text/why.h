// The result of `why`, as text.
#pragma once

#include "src/query/why.h"
#include "src/render/display.h"

enum {
	CH_USUAL_HOLDERS = 3
};

void ch_print_why(const struct ch_display *display, const struct ch_why *why);
