// MiniDebugInfo: the function symbols that a stripped binary keeps, packed, in .gnu_debugdata.
#pragma once

#include "symbols/files/elf_file.h"

// Opens the ELF file in that section. False if there is none, or it is damaged or of another build.
bool ch_mini_debug_open(const struct ch_elf *binary, struct ch_elf *ret);
