// Built-in types, such as "long unsigned int".
#pragma once

#include "symbols/spelling/parser.h"

// The words of a built-in type, which may come in any order.
struct ch_builtin {
	bool present, is_signed, is_unsigned, is_short;
	unsigned longs;
	const char *noun;
};

// Adds the next word to the type, if it is such a word.
bool ch_builtin_accept_word(struct ch_parser *in, struct ch_builtin *type);
// In the usual order, and without the words that may be left out: "unsigned long".
void ch_builtin_write(const struct ch_builtin *type, struct ch_text *out);
