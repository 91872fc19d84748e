// The result of `leaks`, as JSON.
#pragma once

#include "src/query/leak_report.h"
#include "src/render/display.h"

#include <jansson.h>

json_t *ch_json_leak_rows(const struct ch_display *display, const struct ch_leaks *leaks);
json_t *ch_json_leaks(const struct ch_display *display, const struct ch_leak_report *report);
