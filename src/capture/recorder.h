// The environment that loads the recorder into a command.
#pragma once

#include "src/capture/run_options.h"

enum {
	CH_MOST_SETTINGS = 2
};

// Leaves NAME=value strings, which the caller frees, at the front of `settings`: none unless sites
// or samples are asked for.
struct ch_error *ch_recorder_settings(const struct ch_run_options *options,
                                      char *settings[CH_MOST_SETTINGS]);
