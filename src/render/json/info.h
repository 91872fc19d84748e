// The process of a snapshot and the account of its memory, as JSON.
#pragma once

#include "base/model/snapshot.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_info(const struct ch_display *display, const struct ch_snapshot *snapshot);

// Its parts: all but `threads`, the value of that, and one of their frames.
json_t *ch_json_process(const struct ch_display *display, const struct ch_snapshot *snapshot);
json_t *ch_json_threads(const struct ch_display *display, const struct ch_snapshot *snapshot);
json_t *ch_json_frame(const struct ch_snapshot *snapshot, const struct ch_snapshot_frame *frame);
