// Help, drawn from the table of commands.
#pragma once

#include "src/cli/commands.h"

#include <stdio.h>

// For one command, or for the whole program if `command` is NULL.
void ch_help_print(FILE *out, const struct ch_command *command);
