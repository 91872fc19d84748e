// Reading the command line.
#pragma once

#include "src/cli/commands.h"

// `words` follow the program's name, end with NULL, and must outlive `cli`. Options may stand
// anywhere, and `--` ends them. They are never abbreviated, so that adding one breaks no script.
struct ch_error *ch_cli_parse(char *const *words, struct ch_cli *cli);
struct ch_error *ch_command_find(const char *name, const struct ch_command **ret);
