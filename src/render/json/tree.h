// The result of `tree`, as JSON.
#pragma once

#include "src/query/outline.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_outline(const struct ch_display *display, const struct ch_outline *outline);
