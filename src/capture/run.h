// The work of `run`: watching a command, and taking snapshots of its processes.
#pragma once

#include "src/capture/run_options.h"

// All that can be wrong with the options is found before the command starts. The result starts as
// zero. Even after an error it has a status, and must be released.
struct ch_error *ch_watch_command(const struct ch_run_options *options,
                                  struct ch_run_result *result);
