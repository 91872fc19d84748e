// People write `struct session` where coreheap's name for the type is `session`.
#pragma once

// The text less each `struct`, `class`, `union` and `enum` that stands before a name or a pattern
// for one. The caller frees it.
char *ch_without_type_keywords(const char *text) __attribute__((returns_nonnull));
