// Reading little-endian fields from untrusted bytes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host must be little-endian");

// An unsigned integer of up to 8 bytes, at any alignment. The caller has proved the bounds.
static inline uint64_t ch_load(const void *bytes, unsigned size)
{
	if (__builtin_expect(size == 8, 1)) {
		uint64_t value;
		memcpy(&value, bytes, 8);
		return value;
	}
	if (size == 4) {
		uint32_t value;
		memcpy(&value, bytes, 4);
		return value;
	}
	if (size == 1)
		return *(const uint8_t *)bytes;
	// A memcpy of unknown length would be a call, and cost every caller its registers.
	uint64_t value = 0;
	while (size--)
		value = value << 8 | ((const uint8_t *)bytes)[size];
	return value;
}

// The same for a size that is 4 or 8.
static inline uint64_t ch_load_word(const void *bytes, unsigned word)
{
	return __builtin_expect(word == 8, 1) ? ch_load(bytes, 8) : ch_load(bytes, 4);
}

// A read past the end yields 0 or NULL and sets `overrun`, which stays set. Read a whole record,
// then check `overrun` before using any of it.
struct ch_cursor {
	const uint8_t *next;
	size_t left;
	bool overrun;
};

static inline struct ch_cursor ch_cursor_over(const void *bytes, size_t size)
{
	return (struct ch_cursor){.next = bytes, .left = size};
}

static inline const uint8_t *ch_cursor_bytes(struct ch_cursor *in, uint64_t size)
{
	if (in->overrun || size > in->left) {
		in->overrun = true;
		in->left = 0;
		return NULL;
	}
	const uint8_t *bytes = in->next;
	if (size) // an empty cursor may be NULL, to which not even 0 can be added
		in->next += size;
	in->left -= size;
	return bytes;
}

static inline uint64_t ch_cursor_uint(struct ch_cursor *in, unsigned size)
{
	const uint8_t *bytes = ch_cursor_bytes(in, size);
	return bytes ? ch_load(bytes, size) : 0;
}

// A string with its terminator inside the bounds.
static inline const char *ch_cursor_string(struct ch_cursor *in)
{
	size_t length = in->left ? strnlen((const char *)in->next, in->left) : 0;
	return (const char *)ch_cursor_bytes(in, length + 1);
}

// A cursor over `size` bytes at `offset` from this one's position, which does not move.
static inline struct ch_cursor ch_cursor_slice(struct ch_cursor in, uint64_t offset, uint64_t size)
{
	ch_cursor_bytes(&in, offset);
	const uint8_t *bytes = ch_cursor_bytes(&in, size);
	return (struct ch_cursor){.next = bytes, .left = bytes ? size : 0, .overrun = in.overrun};
}
