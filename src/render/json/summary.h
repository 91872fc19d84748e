// What `snap` prints of a new snapshot, as JSON.
#pragma once

#include "base/model/snapshot.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_summary(const struct ch_display *display, const struct ch_snapshot *snapshot);
