// The result of `descriptions` as text.
#pragma once

#include "src/query/description_report.h"
#include "src/render/display.h"

void ch_print_descriptions(const struct ch_display *display,
                           const struct ch_description_report *report);
