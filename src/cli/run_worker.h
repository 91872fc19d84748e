// What a worker of `run` does with a process that is held.
#pragma once

#include "src/cli/run_shots.h"

// Copies the process, lets it go, saves its files, and reports on standard error, whatever happens.
// Returns the worker's exit code.
int ch_shot_develop(const struct ch_shots *shots, const struct ch_shot *shot,
                    struct ch_capture *capture);
