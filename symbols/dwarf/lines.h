// Source files and lines, from .debug_line.
#pragma once

#include "symbols/dwarf/outline.h"

// The file that DW_AT_decl_file or DW_AT_call_file names, or NULL.
const char *ch_die_file(struct ch_symbols *symbols, Dwarf_Die *die, unsigned attribute);
// Of the code at an address in the process. Both are left alone if the unit has no line for it.
void ch_unit_line_at(struct ch_unit *unit, uint64_t address, const char **file, uint32_t *line);
