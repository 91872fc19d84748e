#include "src/engine/describe/hints.h"

#include "base/text.h"
#include "base/type_keywords.h"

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

static void drop_last(struct ch_text *text, const char *suffix)
{
	if (ch_ends_with(ch_text_string(text), suffix))
		ch_text_truncate(text, text->length - strlen(suffix));
}

// Spells `entry -> value`, `entry . value` and the steps of an owner path with plain dots.
static void read_place(const char *at, const char *end, struct ch_text *place)
{
	for (; at < end; at++) {
		size_t arrow = ch_starts_with(at, "->") ? 2 : ch_starts_with(at, "→") ? strlen("→") : 0;
		if (arrow || *at == '.') {
			drop_last(place, " ");
			ch_text_add(place, ".");
			at += arrow ? arrow - 1 : 0;
		} else if (*at != ' ' || !ch_ends_with(ch_text_string(place), ".")) {
			ch_text_add_bytes(place, at, 1);
		}
	}
	drop_last(place, " ");
}

static bool is_name(const char *text, bool may_have_spaces)
{
	static const char *const strays[] = {"=", ":", "→", "->", ",", ";", " "};
	for (size_t i = 0; i < CH_LENGTH(strays) - may_have_spaces; i++) {
		if (find_outside_brackets(text, strays[i]))
			return false;
	}
	return (is_name_byte(*text) || *text == '(' || *text == ':') && !ch_ends_with(text, ".");
}

static bool split_at(const char *line, const char *separator, struct ch_hint *hint)
{
	const char *found = find_outside_brackets(line, separator);
	if (!found)
		return false;
	CH_AUTO_TEXT place = {0};
	CH_AUTO_TEXT type = {0};
	read_place(line, found, &place);
	found += strlen(separator);
	ch_text_add(&type, found + (*found == ' '));
	drop_last(&type, ";");
	drop_last(&type, " ");
	drop_last(&type, "*");
	drop_last(&type, " ");
	if (!is_name(ch_text_string(&place), false) || !is_name(ch_text_string(&type), true))
		return false;
	hint->place = ch_text_take(&place);
	hint->type = ch_text_take(&type);
	return true;
}

static bool read_hint(const char *line, struct ch_hint *hint)
{
	// An arrow with no space around it comes last, as it may also lead to a member.
	static const char *const separators[] = {"=>", "=", ":", "→", " ->", "-> ", " ", "->"};
	CH_AUTO_FREE char *plain = ch_without_type_keywords(line);
	for (size_t i = 0; i < CH_LENGTH(separators); i++) {
		if (split_at(plain, separators[i], hint))
			return true;
	}
	return false;
}

struct ch_error *ch_hints_add(const char *path, const struct ch_line *line, ch_hints *hints)
{
	struct ch_hint hint = {.path = path, .line = line->number};
	if (!read_hint(line->text, &hint))
		return ch_line_error(path, line, "expected a hint like `entry.value = session *`");
	CH_PUSH(hints, hint);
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
