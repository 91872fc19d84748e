// The result of `top`, as JSON.
#pragma once

#include "src/query/top.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_top_rows(const struct ch_display *display, const struct ch_top *top);
// The pools outside malloc as a tally with `rows`; null if the result has no such table.
json_t *ch_json_top_outside(const struct ch_display *display, const struct ch_top *top);
json_t *ch_json_top(const struct ch_display *display, const struct ch_top *top);
