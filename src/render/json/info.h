// The process of a snapshot and the account of its memory, as JSON.
#pragma once

#include "base/model/snapshot.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_info(const struct ch_display *display, const struct ch_snapshot *snapshot);
