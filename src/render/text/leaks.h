// The result of `leaks`, as text.
#pragma once

#include "src/query/leak_report.h"
#include "src/render/display.h"

void ch_print_leaks(const struct ch_display *display, const struct ch_leak_report *report,
                    bool shows_site_basis);
