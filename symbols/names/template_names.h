// The names of templates, where DWARF leaves their arguments out.
#pragma once

#include "symbols/dwarf/outline.h"

// The DIE's unqualified name with its template arguments, or NULL. An argument that DWARF does not
// give is written "?".
const char *ch_die_full_name(struct ch_symbols *symbols, Dwarf_Die *die);
