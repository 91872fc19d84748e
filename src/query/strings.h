// The result of `strings`: the texts that several blocks hold, the most wasteful first.
#pragma once

#include "src/engine/contents.h"

// The copies of a text that have one owner and type.
struct ch_string_owner {
	const struct ch_row *row;
	struct ch_tally copies;
};

typedef CH_ARRAY(struct ch_string_owner) ch_string_owners;

struct ch_string_row {
	const char *text; // safe to print
	bool is_cut;
	uint64_t length;      // in code units
	const char *encoding; // "utf-8", "utf-16" or "utf-32"
	struct ch_tally copies;
	uint64_t wasted;         // the bytes of all their blocks but the smallest
	ch_block example;        // the copy at the lowest address
	ch_string_owners owners; // the most bytes first
};

struct ch_strings {
	const struct ch_snapshot *snapshot;
	struct ch_tally all;    // blocks that hold a string
	struct ch_tally wasted; // the copies beyond the first of each text
	size_t duplicated;      // texts, of which the rows are the first
	CH_ARRAY(struct ch_string_row) rows;
	ch_string_owners owners; // of the wasted copies of all texts
	struct ch_arena arena;
};

// The analysis must be of a dump, have `keeps_strings` or `watches_all`, and outlive the result.
// Unless `is_full`, long texts are cut.
struct ch_strings *ch_strings_create(struct ch_analysis *analysis, size_t most_rows, bool is_full);
void ch_strings_destroy(struct ch_strings *strings);
CH_DEFINE_AUTO(ch_strings)
