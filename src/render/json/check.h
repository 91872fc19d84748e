// The result of `check`, as JSON.
#pragma once

#include "src/query/check.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_check(const struct ch_display *display, const struct ch_check *check);
