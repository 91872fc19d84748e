// What the snapshots of a run come to: the cases of its reports, its gates, and its JSON.
#pragma once

#include "src/cli/ci.h"
#include "src/cli/run_shots.h"

void ch_shots_judge(const struct ch_shots *shots, struct ch_ci *ci);
json_t *ch_json_shots(const struct ch_shots *shots);
