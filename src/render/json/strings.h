// The result of `strings`, as JSON.
#pragma once

#include "src/query/strings.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_strings(const struct ch_display *display, const struct ch_strings *strings);
// The same without `schema`, `complete` and `warnings`.
json_t *ch_json_duplicates(const struct ch_strings *strings);
