#include "base/type_keywords.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

static bool is_name_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || byte & 0x80;
}

// `struct *` is left alone: without its keyword it would match every name.
static bool starts_name(const char *text)
{
	text += strspn(text, "*?");
	return is_name_byte(*text) || ch_starts_with(text, "::") ||
	       ch_starts_with(text, "(anonymous namespace)");
}

// The length of the keyword at `at` with the spaces after it, or 0.
static size_t keyword_length(const char *text, const char *at)
{
	static const char *const keywords[] = {"struct ", "class ", "union ", "enum "};
	if (at > text && is_name_byte(at[-1]))
		return 0;
	// In C, a member may be named `class`.
	if (at > text && strchr(".>", at[-1]) && ch_starts_with(at, "class"))
		return 0;
	for (size_t i = 0; i < CH_LENGTH(keywords); i++) {
		if (*at != *keywords[i] || !ch_starts_with(at, keywords[i]))
			continue;
		size_t length = strlen(keywords[i]);
		length += strspn(at + length, " ");
		return starts_name(at + length) ? length : 0;
	}
	return 0;
}

char *ch_without_type_keywords(const char *text)
{
	char *result = ch_alloc(strlen(text) + 1, 1), *out = result;
	for (const char *at = text; *at;) {
		size_t skipped = keyword_length(text, at);
		if (skipped)
			at += skipped;
		else
			*out++ = *at++;
	}
	return result;
}
