// Output paths, checked against the rest of the command line.
#pragma once

#include "src/cli/cli.h"

// `-`, or a path that leads there. /dev/null does not count, as it may serve twice.
bool ch_target_is_stdout(const char *path);
// Refuses a file that the command line names for reading.
struct ch_error *ch_target_check_inputs(const struct ch_cli *cli, const char *path);
