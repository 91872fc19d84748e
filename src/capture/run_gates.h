// Judging the gates on the snapshots of a run.
#pragma once

#include "src/capture/run_options.h"

void ch_run_judge(const struct ch_run_options *options, const struct ch_run_result *result);
