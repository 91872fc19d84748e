// Completions for shells, drawn from the table of commands.
#pragma once

#include <stdio.h>

void ch_bash_print(FILE *out);
void ch_zsh_print(FILE *out);
void ch_fish_print(FILE *out);
