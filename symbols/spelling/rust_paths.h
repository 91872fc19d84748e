// Taking Rust's paths apart, for the files that spell them.
#pragma once

#include "base/text.h"
#include "symbols/spelling/rust_names.h"

#include <string.h>

enum {
	CH_MOST_SEGMENTS = 32
};

// `a::b<X>::{closure#0}`. The arguments of a segment are without their brackets.
struct ch_rust_path {
	struct ch_slice names[CH_MOST_SEGMENTS], arguments[CH_MOST_SEGMENTS];
	size_t count;
};

static inline struct ch_slice ch_slice_of(const char *text)
{
	return (struct ch_slice){text, strlen(text)};
}

static inline bool ch_slice_starts(struct ch_slice slice, const char *prefix)
{
	return slice.length >= strlen(prefix) && memcmp(slice.start, prefix, strlen(prefix)) == 0;
}

static inline bool ch_slice_is(struct ch_slice slice, const char *text)
{
	return slice.length == strlen(text) && ch_slice_starts(slice, text);
}

static inline struct ch_slice ch_slice_after(struct ch_slice slice, size_t length)
{
	length = length < slice.length ? length : slice.length;
	return (struct ch_slice){slice.start + length, slice.length - length};
}

static inline void ch_text_add_slice(struct ch_text *text, struct ch_slice slice)
{
	ch_text_add_bytes(text, slice.start, slice.length);
}

// The length of the text before the token, where that is outside all brackets; else all of it.
size_t ch_rust_length_before(struct ch_slice text, const char *token);
// Adds the segments that the text starts with to the path, and returns how many bytes they take.
size_t ch_rust_path_read(struct ch_slice text, struct ch_rust_path *path);

bool ch_rust_is_standard(struct ch_slice crate);
bool ch_rust_is_own(const struct ch_rust_crates *crates, struct ch_slice crate);
