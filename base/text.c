#include "base/text.h"

#include "base/alloc.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

static char *reserve(struct ch_text *text, size_t more)
{
	if (!text->bytes || text->length + more >= text->capacity) {
		text->capacity = 2 * (text->length + more) + 32;
		text->bytes = ch_realloc(text->bytes, text->capacity, 1);
	}
	return text->bytes + text->length;
}

void ch_text_add_bytes(struct ch_text *text, const void *bytes, size_t length)
{
	char *end = reserve(text, length);
	if (length)
		memcpy(end, bytes, length);
	end[length] = '\0';
	text->length += length;
}

void ch_text_add(struct ch_text *text, const char *string)
{
	ch_text_add_bytes(text, string, strlen(string));
}

void ch_text_vformat(struct ch_text *text, const char *format, va_list arguments)
{
	char *formatted;
	int length = vasprintf(&formatted, format, arguments);
	if (length < 0)
		ch_out_of_memory();
	ch_text_add_bytes(text, formatted, length);
	free(formatted);
}

void ch_text_format(struct ch_text *text, const char *format, ...)
{
	CH_TEXT_ADD_VARARGS(text, format);
}

static bool is_printable(uint32_t code)
{
	return code >= 0x20 && !(code >= 0x7f && code < 0xa0) && !(code >= 0xd800 && code < 0xe000) &&
	       !(code >= 0x2028 && code <= 0x202e) && !(code >= 0x2066 && code <= 0x2069) &&
	       code != 0xfffe && code != 0xffff && code <= 0x10ffff;
}

// The length of the printable UTF-8 character at `in`, or 0.
static size_t printable_length(const uint8_t *in, size_t left)
{
	if (in[0] < 0x80)
		return is_printable(in[0]);
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	size_t length = in[0] >= 0xf0 ? 4 : in[0] >= 0xe0 ? 3 : 2;
	if (in[0] < 0xc0 || in[0] >= 0xf8 || length > left)
		return 0;
	uint32_t code = in[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((in[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (in[i] & 0x3f);
	}
	return code >= smallest[length] && is_printable(code) ? length : 0;
}

void ch_text_add_safe(struct ch_text *text, const void *bytes, size_t length)
{
	const uint8_t *in = bytes;
	size_t copied = 0;
	for (size_t at = 0; at < length;) {
		size_t step = printable_length(in + at, length - at);
		if (step) {
			at += step;
			continue;
		}
		ch_text_add_bytes(text, in + copied, at - copied);
		ch_text_format(text, "\\x%02x", in[at]);
		copied = ++at;
	}
	ch_text_add_bytes(text, in + copied, length - copied);
}

const char *ch_text_string(const struct ch_text *text)
{
	return text->bytes ? text->bytes : "";
}

void ch_text_truncate(struct ch_text *text, size_t length)
{
	if (length < text->length) {
		text->length = length;
		text->bytes[length] = '\0';
	}
}

char *ch_text_take(struct ch_text *text)
{
	char *string = text->bytes ? text->bytes : ch_strdup("");
	*text = (struct ch_text){0};
	return string;
}

void ch_text_release(struct ch_text *text)
{
	free(text->bytes);
	*text = (struct ch_text){0};
}

bool ch_starts_with(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool ch_ends_with(const char *string, const char *suffix)
{
	size_t length = strlen(string), wanted = strlen(suffix);
	return length >= wanted && strcmp(string + length - wanted, suffix) == 0;
}

const char *ch_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}
