// One spelling for a C or C++ name, whether gcc, clang, the demangler or a user wrote it.
#pragma once

#include "base/arena.h"
#include "base/map.h"

struct ch_speller {
	struct ch_arena *arena;
	const struct ch_map *inline_namespaces; // a set, by ch_namespace_key; may be NULL
	bool keeps_functions;                   // "run()::cache" for a variable; a local class is bare

	// What the text alone does not tell. Each may be NULL, and may return NULL.
	void *context;
	// The name of the lambda that clang calls "(lambda at FILE:LINE:COLUMN)".
	const char *(*lambda_at)(void *context, const char *file, unsigned line);
	// The qualified enumerator that gcc and the demangler call "(TYPE)VALUE".
	const char *(*enumerator)(void *context, const char *type, int64_t value);
};

struct ch_spelling {
	const char *name;
	const char *bare; // the qualified name inside it, without template arguments; "" for `int`
	// It mentions a lambda, an unnamed or local class, an anonymous namespace or an unknown
	// template argument ("?"), so other types may have the same name.
	bool is_private;
};

// Text that cannot be parsed is kept as it is.
struct ch_spelling ch_spell(const struct ch_speller *speller, const char *text);

// `parent` is the unqualified name of the enclosing namespace, or "".
uint64_t ch_namespace_key(const char *parent, const char *name);

struct ch_slice {
	const char *start;
	size_t length;
};

// The template argument at this position of an unqualified name such as "map<int, Job>", as it
// stands. False when there are not so many.
bool ch_spelling_argument(const char *name, size_t index, struct ch_slice *ret);
