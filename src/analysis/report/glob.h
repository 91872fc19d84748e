// Patterns over the names of types and owners.
#pragma once

#include <stdbool.h>

// Matches the whole text. `*` is any run of characters, `?` is any one, and `\` makes the next one
// plain. Brackets are always plain, since names are full of them. Spaces do not count, except
// between two words, and `->` stands for the arrow of an owner path.
bool ch_glob_match(const char *pattern, const char *text);
