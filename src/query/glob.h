// Patterns over the names of types and owners.
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

// Matches the whole text. `*` is any run of characters, `?` is any one, and `\` makes the next one
// plain. Brackets are always plain, since names are full of them. Spaces do not count, except
// between two words, and `->` stands for the arrow of an owner path. Nor does the
// keyword of `struct session` count.
bool ch_glob_match(const char *pattern, const char *text);

// Texts that many patterns are to be tried on, each with a number of the caller's.
struct ch_glob_index;
typedef CH_ARRAY(uint32_t) ch_glob_matches;

struct ch_glob_index *ch_glob_index_create(void);
void ch_glob_index_destroy(struct ch_glob_index *index);
// Add all texts before the first search.
void ch_glob_index_add(struct ch_glob_index *index, const char *text, uint32_t number);
// Appends the number of each text that matches. Only those that start as the pattern does, up to
// its first wildcard, are looked at.
void ch_glob_index_find(struct ch_glob_index *index, const char *pattern, ch_glob_matches *matches);
