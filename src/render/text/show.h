// The result of `show`, as text.
#pragma once

#include "src/query/show.h"
#include "src/render/display.h"

enum {
	CH_USUAL_FIELDS = 40
};

void ch_print_show(const struct ch_display *display, const struct ch_show *show);
