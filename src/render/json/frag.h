// A snapshot's fragmentation, as JSON.
#pragma once

#include "base/model/snapshot.h"
#include "src/render/display.h"

#include <jansson.h>

// Null if the snapshot does not record it.
json_t *ch_json_fragmentation(const struct ch_display *display, const struct ch_snapshot *snapshot);

// All that `frag` prints.
json_t *ch_json_frag(const struct ch_display *display, const struct ch_snapshot *snapshot);
