#include "src/render/sql/tokens.h"

#include "src/render/sql/sql.h"

#include <string.h>

static const char *past(const char *text, const char *closer)
{
	const char *found = strstr(text, closer);
	return found ? found + strlen(closer) : text + strlen(text);
}

static bool is_comment(const char *at)
{
	return ch_starts_with(at, "--") || ch_starts_with(at, "/*");
}

// The length of a comment or of quoted text, or else 1.
static size_t token_length(const char *at)
{
	if (is_comment(at))
		return past(at + 2, *at == '-' ? "\n" : "*/") - at;
	if (*at == '[')
		return past(at, "]") - at;
	if (!strchr("'\"`", *at))
		return 1;
	const char quote[] = {*at, '\0'}, *end = at;
	while (*end == *at) // a doubled quote stands for itself
		end = past(end + 1, quote);
	return end - at;
}

size_t ch_sql_statement_length(const char *text)
{
	for (const char *at = text; *at; at += token_length(at)) {
		if (*at == ';')
			return at + 1 - text;
	}
	return 0;
}

bool ch_sql_is_blank(const char *text)
{
	while (*text && (is_comment(text) || strchr("; \t\n\f\r", *text)))
		text += token_length(text);
	return !*text;
}

static bool is_quoted_address(const char *at, size_t length)
{
	if (strncasecmp(at, "'0x", 3) != 0)
		return false;
	size_t digits = strspn(at + 3, "0123456789abcdefABCDEF");
	return digits && digits <= 16 && length == digits + 4 && at[length - 1] == '\'';
}

void ch_sql_unquote_addresses(char *text)
{
	while (*text) {
		size_t length = token_length(text);
		if (is_quoted_address(text, length))
			text[0] = text[length - 1] = ' ';
		text += length;
	}
}
