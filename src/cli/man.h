// The man page, drawn from the table of commands.
#pragma once

#include <stdio.h>

void ch_man_print(FILE *out);
