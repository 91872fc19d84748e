// A growing string, and the escaping that makes untrusted text safe to print.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

// Zero-initialised, it is empty.
struct ch_text {
	char *bytes;
	size_t length, capacity;
};

void ch_text_add(struct ch_text *text, const char *string);
void ch_text_add_bytes(struct ch_text *text, const void *bytes, size_t length);
void ch_text_format(struct ch_text *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void ch_text_vformat(struct ch_text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

// Adds the bytes as valid UTF-8 that cannot drive a terminal or break a line or column: control
// characters, direction overrides and invalid bytes become \xNN. Doing it twice changes nothing.
void ch_text_add_safe(struct ch_text *text, const void *bytes, size_t length);

// Valid until the text next changes.
const char *ch_text_string(const struct ch_text *text);
void ch_text_truncate(struct ch_text *text, size_t length);
// Hands the string to the caller, and leaves the text empty.
char *ch_text_take(struct ch_text *text) __attribute__((returns_nonnull));
void ch_text_release(struct ch_text *text);

#define CH_AUTO_TEXT __attribute__((cleanup(ch_text_release))) struct ch_text

// Inside a variadic function whose last named parameter is `format`.
#define CH_TEXT_ADD_VARARGS(text, format)                                                          \
	do {                                                                                           \
		va_list arguments_;                                                                        \
		va_start(arguments_, format);                                                              \
		ch_text_vformat(text, format, arguments_);                                                 \
		va_end(arguments_);                                                                        \
	} while (0)

bool ch_starts_with(const char *string, const char *prefix);
bool ch_ends_with(const char *string, const char *suffix);
// What follows the last slash.
const char *ch_base_name(const char *path);
