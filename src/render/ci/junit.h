// A report for CI in JUnit's XML.
#pragma once

#include "src/render/ci/cases.h"

void ch_cases_junit(const ch_cases *cases, const char *title, struct ch_text *out);
