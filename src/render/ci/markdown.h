// A report for CI in Markdown.
#pragma once

#include "src/render/ci/cases.h"

void ch_cases_markdown(const ch_cases *cases, const char *title, struct ch_text *out);
