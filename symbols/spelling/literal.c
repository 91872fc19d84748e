#include "symbols/spelling/literal.h"

#include <inttypes.h>
#include <stdlib.h>

static int64_t parse_character(struct ch_parser *in)
{
	static const char escapes[] = "a\ab\bf\fn\nr\rt\tv\v";
	const char *at = in->at + 1;
	int64_t value = (uint8_t)*at;
	bool is_hex = *at == '\\' && (at[1] == 'x' || at[1] == 'u' || at[1] == 'U');
	if (is_hex || (*at == '\\' && isdigit((uint8_t)at[1]))) {
		char *end;
		value = is_hex ? strtoll(at + 2, &end, 16) : strtoll(at + 1, &end, 8);
		at = end;
	} else if (*at == '\\' && at[1]) {
		const char *escape = isalpha((uint8_t)at[1]) ? strchr(escapes, at[1]) : NULL;
		value = (uint8_t)(escape ? escape[1] : at[1]);
		at += 2;
	} else if (*at) {
		at++;
	}
	in->at = at;
	ch_parser_expect(in, "'");
	return value;
}

// `type` is that of the cast before the value, or "".
static void write_value(const struct ch_parser *in, const char *type, bool is_builtin,
                        int64_t value, struct ch_text *out)
{
	const struct ch_speller *speller = in->speller;
	const char *enumerator = NULL;
	// Compilers write a negative character in 8 bits, in 32, or with a sign.
	if (strcmp(type, "char") == 0 || strcmp(type, "signed char") == 0)
		value = (int64_t)((value & 0xff) ^ 0x80) - 0x80;
	if (strcmp(type, "__gnu_cxx::_Lock_policy") == 0 && value == 2)
		enumerator = "__gnu_cxx::_S_atomic";
	else if (!is_builtin && speller->enumerator)
		enumerator = speller->enumerator(speller->context, type, value);

	if (enumerator)
		ch_text_add(out, enumerator);
	else if (!is_builtin)
		ch_text_format(out, "(%s)%" PRId64, type, value);
	else if (strcmp(type, "bool") == 0)
		ch_text_add(out, value ? "true" : "false");
	else if (strcmp(type, "char") == 0 && value >= ' ' && value <= '~' && !strchr("'\\", value))
		ch_text_format(out, "'%c'", (char)value);
	else if (ch_starts_with(type, "unsigned "))
		ch_text_format(out, "%" PRIu64, (uint64_t)value);
	else
		ch_text_format(out, "%" PRId64, value);
}

// These are keywords, but the parser of types reads them as names.
static bool is_wide_character(const char *type)
{
	return strcmp(type, "wchar_t") == 0 || strcmp(type, "char8_t") == 0 ||
	       strcmp(type, "char16_t") == 0 || strcmp(type, "char32_t") == 0;
}

bool ch_literal_parse(struct ch_parser *in, const char *cast, bool is_builtin, struct ch_text *out)
{
	if (ch_parser_at(in, "L'") || ch_parser_at(in, "u'") || ch_parser_at(in, "U'") ||
	    ch_parser_at(in, "u8'")) {
		in->at = strchr(in->at, '\'');
		cast = "wchar_t";
	}
	char next = ch_parser_peek(in);
	if (next == '\'') {
		int64_t value = parse_character(in);
		write_value(in, *cast ? cast : "char", true, value, out);
		return true;
	}
	if (!isdigit((uint8_t)next) && next != '-')
		return false;
	const char *number = in->at;
	size_t length = 1 + strspn(number + 1, "0123456789");
	in->at += length + ch_word_length(number + length);
	if (*cast)
		write_value(in, cast, is_builtin || is_wide_character(cast),
		            (int64_t)strtoull(number, NULL, 10), out);
	else
		ch_text_add_bytes(out, number, length);
	return true;
}
