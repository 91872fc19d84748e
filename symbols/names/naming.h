// The qualified names of DIEs.
#pragma once

#include "base/text.h"
#include "symbols/dwarf/outline.h"
#include "symbols/spelling/spelling.h"

// Of a type, typedef, function or static variable.
const struct ch_spelling *ch_die_spelling(struct ch_symbols *symbols, Dwarf_Die *die);
// Spells text with the help of a module's DWARF, and of the unit that it came from if that is
// known. Either may be NULL.
struct ch_spelling ch_spell_in(struct ch_symbols *symbols, struct ch_image *image,
                               struct ch_unit *unit, const char *text);

// Appends the text that such a name is spelled from. `text` must be empty.
void ch_die_add_qualified(struct ch_symbols *symbols, Dwarf_Die *die, struct ch_text *text);

bool ch_die_is_lambda(struct ch_symbols *symbols, Dwarf_Die *die);
// The unqualified name that a struct, union or enum without a tag has from its typedef, or NULL.
const char *ch_die_typedef_name(struct ch_symbols *symbols, Dwarf_Die *die);
