#include "src/analysis/report/glob.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_';
}

// Arrows become a byte that no name holds, so that both spellings are one character.
static char *canonical(const char *text)
{
	char *result = ch_alloc(strlen(text) + 1, 1), *out = result;
	for (; *text; text++) {
		if (ch_starts_with(text, "->") || ch_starts_with(text, "→")) {
			text += *text == '-' ? 1 : strlen("→") - 1;
			*out++ = '\t';
		} else if (*text != ' ' ||
		           (out > result && is_word_byte(out[-1]) && is_word_byte(text[1]))) {
			*out++ = *text;
		}
	}
	return result;
}

static const char *after_character(const char *text)
{
	do
		text++;
	while ((*text & 0xc0) == 0x80);
	return text;
}

// On a mismatch only the last star need take more, which keeps the work quadratic at worst.
static bool match(const char *pattern, const char *text)
{
	const char *after_star = NULL, *star_end = NULL;
	while (*text) {
		bool is_escape = pattern[0] == '\\' && pattern[1] && strchr("*?\\", pattern[1]);
		if (*pattern == '*') {
			after_star = ++pattern;
			star_end = text;
		} else if (*pattern == '?') {
			pattern++;
			text = after_character(text);
		} else if (pattern[is_escape] == *text) {
			pattern += 1 + is_escape;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = star_end = after_character(star_end);
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

bool ch_glob_match(const char *pattern, const char *text)
{
	CH_AUTO_FREE char *plain_pattern = canonical(pattern);
	CH_AUTO_FREE char *plain_text = canonical(text);
	return match(plain_pattern, plain_text);
}
