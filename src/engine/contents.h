// Questions about what a dump's memory holds. Unlike a snapshot, the answers may hold secrets.
// The analysis must be of a dump, with blocks. Nothing here is thread-safe.
#pragma once

#include "src/engine/analysis.h"

// Adds one value as short text that is safe to print: 42, "alice", {x: 1, y: 2}.
void ch_value_text(struct ch_analysis *analysis, const struct ch_type *type, uint64_t address,
                   struct ch_text *text);

enum ch_datum_kind {
	CH_DATUM_NONE,
	CH_DATUM_INTEGER,
	CH_DATUM_REAL,
	CH_DATUM_TEXT,
};

struct ch_datum {
	enum ch_datum_kind kind;
	int64_t integer;
	double real;
	struct ch_text text; // UTF-8 as the dump has it, so not safe to print; the caller releases it
};

// The member, such as "a.b[2].c", of the object at the address. Text is cut after `longest`
// characters. These two need an analysis with `watches_all`.
struct ch_datum ch_field_read(struct ch_analysis *analysis, uint64_t address, const char *path,
                              uint64_t longest);
// The string that lies at the address, or that the block which starts there holds.
struct ch_datum ch_text_read(struct ch_analysis *analysis, uint64_t address, uint64_t longest);

// A text that several blocks hold.
struct ch_duplicate {
	uint64_t address, length; // of one copy's characters; the length is in code units
	unsigned width;           // of a code unit
	struct ch_tally copies;
	uint64_t smallest; // of their blocks
};

struct ch_duplicates {
	struct ch_tally strings;             // all blocks that hold one, duplicated or not
	CH_ARRAY(struct ch_duplicate) texts; // those with one copy too
	uint32_t *text_of_block;             // 1 + an index, or 0
};

// The analysis must have `keeps_strings` or `watches_all`.
void ch_duplicates_find(struct ch_analysis *analysis, struct ch_duplicates *ret);
void ch_duplicates_release(struct ch_duplicates *duplicates);
// Adds about `longest` characters, safe to print. False if that leaves some out.
bool ch_duplicate_text(struct ch_analysis *analysis, const struct ch_duplicate *duplicate,
                       uint64_t longest, struct ch_text *text);

// Adds the printable text around an address in a block, safe to print.
void ch_text_around(struct ch_analysis *analysis, uint64_t address, unsigned width,
                    struct ch_text *text);
