// Identifiers as lists of words: `lru_prev`, `lruPrev` and `LRU_PREV` all say "lru" and "prev".
// Programmers' names are weak evidence. They order and choose among answers that the bytes
// allow, and never make a block reachable or leaked.
#pragma once

#include <stdbool.h>

// Whether the name has one of the words in a list such as "prev parent".
bool ch_name_has_word(const char *name, const char *list);

// Like `len`, `count` or `n_items` beside `items`: it says how many, and of nothing else.
// `how_many` lists the words for a count.
bool ch_name_counts(const char *name, const char *counted, const char *how_many);

// It ends like `items` or `entries_`, and not like `address` or `status`.
bool ch_name_is_plural(const char *name);

// Apart from the words that `common` has, the two have the same words, and at least one.
// `name` may be NULL.
bool ch_names_agree(const char *clue, const char *name, const char *common);

// How many letters of `clue` are in words that `name` has too. Words that `common` has are passed
// over, since they would fit every candidate. `name` and `common` may be NULL.
unsigned ch_name_affinity(const char *clue, const char *name, const char *common);
