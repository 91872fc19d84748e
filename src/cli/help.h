// Help, drawn from the table of commands.
#pragma once

#include "src/cli/commands.h"

#include <stdio.h>

// What both the overview and the man page say.
#define CH_HELP_PURPOSE                                                                            \
	"finds every live allocation in a core dump, and says which variable holds it"
#define CH_HELP_OPERANDS                                                                           \
	"A DUMP is a core file or a minidump. An INPUT is a dump or a snapshot (.chs)."
#define CH_HELP_EXIT_CODES                                                                         \
	"0 done; 1 a gate tripped; 2 wrong usage; 3 an input or output failed,\n"                      \
	"a gate lacks the data to judge, or the result is partial under --strict."

// The choices of `help --format`. Ends with NULL.
extern const char *const ch_manual_formats[];

// Its line of help, with its choices. The caller frees it.
char *ch_option_describe(const struct ch_option *option);

// For one command, or for the whole program if `command` is NULL.
void ch_help_print(FILE *out, const struct ch_command *command);
