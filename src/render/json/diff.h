// The result of `diff`, as JSON.
#pragma once

#include "src/query/diff.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_diff(const struct ch_display *display, const struct ch_diff *diff);
