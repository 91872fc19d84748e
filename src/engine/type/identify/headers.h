// Blocks that start with a header which states how much follows.
#pragma once

#include "src/engine/type/identify/evidence.h"

enum {
	CH_LONGEST_HEADER = 64
};

// `new T[n]` of a type with a destructor keeps n in the word before the elements.
uint64_t ch_cookie_count(struct ch_typer *typer, const struct ch_hit *hit, const uint8_t *bytes,
                         uint64_t start, uint64_t size);

// A wrapper around malloc keeps the size that was asked for in a header, in either byte order, and
// may put a guard word after the data. Returns that size, or 0.
uint64_t ch_stated_size(struct ch_typer *typer, const struct ch_hit *hit, const uint8_t *bytes,
                        uint64_t header);

// A growing array may keep its length and capacity in a header, and hand out a pointer past that.
// Returns how many elements may be in use from the pointer on, or 0.
uint64_t ch_prefixed_count(const struct ch_sighting *seen);

// A string that keeps its length before it, as a [prefix] describes or in any other way. It is the
// one struct that ends in flexible bytes at that offset, or plain characters if the program has no
// such struct.
struct ch_identity ch_identify_text_after_header(const struct ch_sighting *seen);

// The struct at the start of the block says that something else follows it: it states the size or
// the offset of a payload, or points to bytes there.
bool ch_heads_payload(const struct ch_sighting *seen);

// The size of the header that a wrapper around malloc has put before the object, if the pointer of
// the hit leads past one; or 0.
uint64_t ch_wrapper_header(struct ch_typer *typer, const struct ch_hit *hit);
