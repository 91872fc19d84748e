// The result of `run`, as JSON.
#pragma once

#include "src/query/events.h"
#include "src/query/gates.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_run(const struct ch_display *display, const struct ch_run_result *run,
                    const struct ch_gates *gates);
