// DWARF's numbers of variable length. Bits past the 64th are dropped.
#pragma once

#include "base/cursor.h"

static inline uint64_t ch_cursor_leb128(struct ch_cursor *in, bool is_signed)
{
	uint64_t value = 0, shift = 0, byte;
	do {
		byte = ch_cursor_uint(in, 1);
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static inline uint64_t ch_cursor_uleb128(struct ch_cursor *in)
{
	return ch_cursor_leb128(in, false);
}
