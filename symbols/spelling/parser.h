// Reading the text of a name token by token. Spaces between tokens are skipped, and after a failure
// the text seems to have ended. These are inline because they run many times for each token.
#pragma once

#include "base/text.h"
#include "symbols/spelling/spelling.h"

#include <ctype.h>
#include <string.h>

struct ch_parser {
	const struct ch_speller *speller;
	const char *at;
	unsigned depth;
	bool failed, is_private;
};

static inline bool ch_is_word_char(char c)
{
	return isalnum((uint8_t)c) || c == '_' || c == '$' || (uint8_t)c >= 0x80;
}

static inline size_t ch_word_length(const char *text)
{
	size_t length = 0;
	while (ch_is_word_char(text[length]))
		length++;
	return length;
}

static inline char ch_parser_peek(struct ch_parser *in)
{
	while (isspace((uint8_t)*in->at))
		in->at++;
	return in->failed ? 0 : *in->at;
}

static inline bool ch_parser_at(struct ch_parser *in, const char *token)
{
	return ch_parser_peek(in) == *token && ch_starts_with(in->at, token);
}

// A token that is a word must be the whole word.
static inline bool ch_parser_accept(struct ch_parser *in, const char *token)
{
	if (!ch_parser_at(in, token))
		return false;
	size_t length = strlen(token);
	if (ch_is_word_char(token[length - 1]) && ch_is_word_char(in->at[length]))
		return false;
	in->at += length;
	return true;
}

static inline void ch_parser_expect(struct ch_parser *in, const char *token)
{
	if (!ch_parser_accept(in, token))
		in->failed = true;
}

// What follows the bracket that closes the one at `text`, or NULL.
static inline const char *ch_after_group(const char *text)
{
	char open = *text, close = open == '(' ? ')' : open + 2; // <>, [] and {} are two apart
	for (size_t depth = 0; *text; text++) {
		depth += *text == open;
		if (*text == close && --depth == 0)
			return text + 1;
	}
	return NULL;
}

static inline void ch_parser_skip_group(struct ch_parser *in)
{
	const char *end = ch_after_group(in->at);
	if (end)
		in->at = end;
	else
		in->failed = true;
}
