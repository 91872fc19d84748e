// One value as a line of text: 42, "name", {id: 7, tags: 2 elements {"a", "b"}}.
#pragma once

#include "src/engine/value/strings.h"

enum {
	CH_USUAL_TEXT = 80
};

#define CH_NO_LENGTH UINT64_MAX

struct ch_summary {
	uint64_t length;  // of a string or a container, or CH_NO_LENGTH
	uint64_t pointer; // what a pointer, or a number that may be one, holds; or 0
};

// Adds text that is safe to print. Strings are cut after `longest` characters.
struct ch_summary ch_summary_write(struct ch_reader *reader, struct ch_lvalue value,
                                   uint64_t longest, struct ch_text *text);

// "0x55d0c0a01010 <g_table+16>"
void ch_address_write(const struct ch_reader *reader, uint64_t address, struct ch_text *text);

// The value of an integer, enum, bool or pointer, extended by its sign; or the bits of a float.
uint64_t ch_scalar_read(struct ch_lvalue value, const uint8_t *bytes);
double ch_float_of(const struct ch_type *type, uint64_t bits);
