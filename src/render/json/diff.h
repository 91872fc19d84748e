// The result of `diff`, as JSON.
#pragma once

#include "src/query/new_blocks.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_diff(const struct ch_display *display, const struct ch_diff *diff);

// Adds the new blocks to such a result, and returns it.
json_t *ch_json_with_new_blocks(json_t *result, const struct ch_diff *diff,
                                const struct ch_new_samples *samples);
