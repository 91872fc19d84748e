// Finding types by name. The home module is searched first, and the others only if it has no
// answer. A name that several types share there finds none of them.
#pragma once

#include "symbols/types/type_table.h"

// The definition that a declaration stands for, or NULL.
const struct ch_type *ch_lookup_definition(struct ch_symbols *symbols, Dwarf_Die *declaration);

// The complete class with a name from the demangler, or NULL. One that is private to a unit is
// considered only if `may_be_private`, and only in `home`.
const struct ch_type *ch_lookup_class(struct ch_image *home, const struct ch_spelling *name,
                                      bool may_be_private);

// Any type that the text can spell, but for functions; or NULL. `unit` is where the text was
// found, or NULL if a user wrote it.
const struct ch_type *ch_lookup_text(struct ch_symbols *symbols, struct ch_unit *unit,
                                     const char *text);
