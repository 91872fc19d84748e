// The result of `why`, as JSON.
#pragma once

#include "src/query/why.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_why(const struct ch_display *display, const struct ch_why *why);
