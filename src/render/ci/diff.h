// The case of a CI report that stands for a diff.
#pragma once

#include "src/render/ci/cases.h"

void ch_cases_add_diff(ch_cases *cases, const struct ch_diff *diff, const ch_warnings *warnings);
