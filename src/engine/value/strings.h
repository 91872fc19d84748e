// Where a string's characters lie, and their conversion to UTF-8.
#pragma once

#include "base/text.h"
#include "src/engine/value/reader.h"

// Untyped text that is shorter may be chance: a pointer's six bytes can all be printable.
enum {
	CH_SHORTEST_GUESS = 8
};

struct ch_string {
	uint64_t address;
	uint64_t length; // in code units, without a terminator
	unsigned width;  // of a code unit: 1, 2 or 4
};

// The width of a character type that is meant for text or bytes; 0 for any other type.
unsigned ch_character_width(const struct ch_type *type);

// Whether a description calls the type a string, or it is one of Rust's pointers to `str`.
bool ch_type_is_string(const struct ch_reader *reader, const struct ch_type *type);
// False for any other type, and for a string whose characters cannot be read.
bool ch_string_of(const struct ch_reader *reader, struct ch_lvalue value, struct ch_string *ret);

// The printable text at an address, which ends at a zero, or after `most` code units. False if
// something else comes first. It may be empty.
bool ch_string_at(const struct ch_reader *reader, uint64_t address, unsigned width, uint64_t most,
                  struct ch_string *ret);
// The same for what a pointer to characters, or an array of them, holds.
bool ch_string_in(const struct ch_reader *reader, struct ch_lvalue value, uint64_t most,
                  struct ch_string *ret);

// Adds about `most` code units as UTF-8, not escaped, and never half a character. False if that
// leaves some out.
bool ch_string_decode(const struct ch_reader *reader, struct ch_string string, uint64_t most,
                      struct ch_text *text);
// The same in quotes, with "..." after one that is cut.
void ch_string_quote(const struct ch_reader *reader, struct ch_string string, uint64_t most,
                     struct ch_text *text);
