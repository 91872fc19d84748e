#include "src/analysis/hints.h"

#include "base/lines.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

static bool is_name_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || byte & 0x80;
}

// Where the separator first stands outside brackets, or NULL. `::` is never a separator.
static const char *find_outside_brackets(const char *line, const char *separator)
{
	int depth = 0;
	for (const char *at = line; *at; at++) {
		if (ch_starts_with(at, "::"))
			at++;
		else if (!depth && ch_starts_with(at, separator))
			return at;
		else if (ch_starts_with(at, "->"))
			at += 1;
		else
			depth += (strchr("<([{", *at) != NULL) - (strchr(">)]}", *at) != NULL);
	}
	return NULL;
}

static const char *skip_keyword(const char *text)
{
	static const char *const keywords[] = {"struct ", "class ", "union "};
	text += *text == ' ';
	for (size_t i = 0; i < CH_LENGTH(keywords); i++) {
		if (ch_starts_with(text, keywords[i]))
			return text + strlen(keywords[i]);
	}
	return text;
}

static void drop_last(struct ch_text *text, const char *suffix)
{
	if (ch_ends_with(ch_text_string(text), suffix))
		ch_text_truncate(text, text->length - strlen(suffix));
}

// Spells `entry -> value` and `entry . value` as `entry.value`.
static void read_place(const char *at, const char *end, struct ch_text *place)
{
	for (; at < end; at++) {
		bool is_arrow = ch_starts_with(at, "->");
		if (is_arrow || *at == '.') {
			drop_last(place, " ");
			ch_text_add(place, ".");
			at += is_arrow;
		} else if (*at != ' ' || !ch_ends_with(ch_text_string(place), ".")) {
			ch_text_add_bytes(place, at, 1);
		}
	}
	drop_last(place, " ");
}

static bool is_name(const char *text)
{
	return (is_name_byte(*text) || *text == '(' || *text == ':') && !strchr(text, '=') &&
	       !ch_ends_with(text, ".") && !find_outside_brackets(text, ",");
}

static bool read_hint(const char *line, struct ch_text *place, struct ch_text *type)
{
	static const char *const separators[] = {"=>", "=", ":", "→", "->", " "};
	line = skip_keyword(line);
	for (size_t i = 0; i < CH_LENGTH(separators); i++) {
		const char *separator = find_outside_brackets(line, separators[i]);
		if (!separator)
			continue;
		read_place(line, separator, place);
		ch_text_add(type, skip_keyword(separator + strlen(separators[i])));
		drop_last(type, ";");
		drop_last(type, " ");
		drop_last(type, "*");
		drop_last(type, " ");
		return is_name(ch_text_string(place)) && is_name(ch_text_string(type)) &&
		       !find_outside_brackets(ch_text_string(place), " ");
	}
	return false;
}

struct ch_error *ch_hints_read(const char *path, ch_hints *hints)
{
	CH_AUTO_LINES lines = {0};
	CH_TRY(ch_lines_read(path, &lines));
	CH_FOR_EACH (line, &lines) {
		CH_AUTO_TEXT place = {0};
		CH_AUTO_TEXT type = {0};
		if (!read_hint(line->text, &place, &type))
			return ch_line_error(path, line, "expected a hint like `entry.value = session *`");
		CH_PUSH(hints, (struct ch_hint){ch_text_take(&place), ch_text_take(&type), line->number});
	}
	return NULL;
}

void ch_hints_release(ch_hints *hints)
{
	CH_FOR_EACH (hint, hints) {
		free(hint->place);
		free(hint->type);
	}
	CH_ARRAY_RELEASE(hints);
}
