// Interned strings: equal text has one number. Zero-initialised, the table is empty.
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"

// 0 is the empty string, and stands for "not known".
typedef uint32_t ch_name;

struct ch_names {
	CH_ARRAY(const char *) strings; // the string of name N is at N - 1
	struct ch_map by_hash;
	struct ch_arena arena;
};

// NULL is taken as the empty string. Names are numbered in the order of first use.
ch_name ch_names_add(struct ch_names *names, const char *text);
// The same, after making the text safe to print (ch_text_add_safe).
ch_name ch_names_add_safe(struct ch_names *names, const char *text);
// 0 if the text was never added.
ch_name ch_names_find(const struct ch_names *names, const char *text);
void ch_names_release(struct ch_names *names);

// Valid as long as the table.
static inline const char *ch_names_text(const struct ch_names *names, ch_name name)
{
	return name ? names->strings.items[name - 1] : "";
}
