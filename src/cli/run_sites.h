// The environment that loads the recorder into a command.
#pragma once

#include "src/cli/cli.h"

enum {
	CH_MOST_SETTINGS = 2
};

// Leaves NAME=value strings, which the caller frees, at the front of `settings`: none without
// --sites or --sample.
struct ch_error *ch_sites_settings(const struct ch_options *options,
                                   char *settings[CH_MOST_SETTINGS]);
