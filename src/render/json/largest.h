#pragma once

#include "src/query/largest.h"
#include "src/render/display.h"

#include <jansson.h>

// A row of `list`, with `retained`, its place in its container, and what lies beneath it.
json_t *ch_json_large_object(const struct ch_snapshot *snapshot,
                             const struct ch_large_object *object);

json_t *ch_json_largest(const struct ch_display *display, const struct ch_largest *largest);
