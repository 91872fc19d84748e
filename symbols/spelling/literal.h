// Numbers and characters as template arguments.
#pragma once

#include "symbols/spelling/parser.h"

// Reads and spells one, or returns false if none comes next. `cast` is the spelling of the type in
// the cast before it, or "". `is_builtin` says that this type has no name but keywords.
bool ch_literal_parse(struct ch_parser *in, const char *cast, bool is_builtin, struct ch_text *out);
