// From a command line to an exit code.
#pragma once

#include "src/cli/cli.h"

enum {
	CH_EXIT_GATE = 1,
	CH_EXIT_USAGE = 2,
	CH_EXIT_DATA = 3
};

// Parses `words` into `cli`, runs the command, prints any error, and releases `cli`.
int ch_dispatch(char *const *words, struct ch_cli *cli);
