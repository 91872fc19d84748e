// The result of `show`, as JSON.
#pragma once

#include "src/query/show.h"
#include "src/render/display.h"

#include <jansson.h>

// All but the first `skipped`.
json_t *ch_json_fields(const struct ch_snapshot *snapshot, const struct ch_inspection *inspection,
                       size_t skipped);

json_t *ch_json_show(const struct ch_display *display, const struct ch_show *show);
