// The result of `check`, as text.
#pragma once

#include "src/query/check.h"
#include "src/render/display.h"

enum {
	CH_USUAL_FINDINGS = 20
};

// The check must have a verdict.
void ch_print_check(const struct ch_display *display, const struct ch_check *check);
