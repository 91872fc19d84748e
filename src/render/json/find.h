// The result of `find`, as JSON.
#pragma once

#include "src/query/find.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_find(const struct ch_display *display, const struct ch_find *find);
// The `rows` of that.
json_t *ch_json_matches(const struct ch_find *find);
