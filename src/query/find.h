// The result of `find`: the live blocks and objects that hold some bytes, by address.
#pragma once

#include "src/engine/contents.h"

enum ch_sought {
	CH_SOUGHT_TEXT,    // in UTF-8 and in UTF-16
	CH_SOUGHT_POINTER, // an address in hexadecimal
	CH_SOUGHT_BYTES,   // pairs of hexadecimal digits, with or without spaces
};

// A block's first match.
struct ch_match {
	ch_block block;
	uint64_t offset;
	const char *encoding; // "utf-8" or "utf-16"; NULL for a pointer or bytes
	const char *context;  // the text around it, safe to print; NULL as the encoding is
};

struct ch_find {
	const struct ch_snapshot *snapshot;
	struct ch_tally found; // all the blocks, of which the matches are some
	CH_ARRAY(struct ch_match) matches;
	struct ch_arena arena;
};

// The error is CH_ERROR_USAGE if the word is not of that kind.
struct ch_error *ch_find_check(enum ch_sought kind, const char *word);

// Keeps up to `most` matches, after the `skipped` first. The analysis must be of a dump, have
// blocks, and outlive the result.
struct ch_error *ch_find_create(struct ch_analysis *analysis, enum ch_sought kind, const char *word,
                                size_t skipped, size_t most, struct ch_find **ret);
void ch_find_destroy(struct ch_find *find);
CH_DEFINE_AUTO(ch_find)
