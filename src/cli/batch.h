// Many questions to one analysis.
#pragma once

#include "src/cli/cli.h"

// Refuses a command, or an option, that the kept analysis cannot serve.
struct ch_error *ch_batch_check(const struct ch_cli *cli);
