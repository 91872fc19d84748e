// The result of `descriptions` as JSON.
#pragma once

#include "src/query/description_report.h"
#include "src/render/json/json.h"

json_t *ch_json_descriptions(const struct ch_display *display,
                             const struct ch_description_report *report);
