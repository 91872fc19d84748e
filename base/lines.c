#include "base/lines.h"

#include "base/text.h"

#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
	MOST_BYTES = 16 << 20
};

static struct ch_error *read_all(const char *path, struct ch_text *bytes)
{
	FILE *file = fopen(path, "rbe");
	if (!file)
		return ch_error_system("cannot open");
	char buffer[4096];
	for (size_t got; bytes->length <= MOST_BYTES && (got = fread(buffer, 1, sizeof(buffer), file));)
		ch_text_add_bytes(bytes, buffer, got);
	struct ch_error *error = ferror(file) ? ch_error_system("cannot read") : NULL;
	fclose(file);
	if (!error && bytes->length > MOST_BYTES)
		return ch_error_create(CH_ERROR_UNSUPPORTED, "too large: the limit is 16 MiB");
	return error;
}

// The text as UTF-8, or NULL if it is not valid in that encoding.
static char *convert(const struct ch_text *raw, const char *encoding)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	if ((intptr_t)converter == -1)
		return NULL;
	size_t in_left = raw->length, out_left = 3 * raw->length;
	CH_AUTO_FREE char *text = ch_alloc(out_left + 1, 1);
	char *in = raw->bytes, *out = text;
	size_t result = iconv(converter, &in, &in_left, &out, &out_left);
	iconv_close(converter);
	return result != (size_t)-1 && strlen(text) == (size_t)(out - text) ? CH_MOVE(text) : NULL;
}

char *ch_lines_decode(const struct ch_text *raw)
{
	const char *start = ch_text_string(raw);
	if (raw->length >= 2 && (ch_starts_with(start, "\xff\xfe") || !start[1]))
		return convert(raw, "UTF-16LE");
	if (raw->length >= 2 && (ch_starts_with(start, "\xfe\xff") || !start[0]))
		return convert(raw, "UTF-16BE");
	char *text = convert(raw, "UTF-8");
	return text ? text : convert(raw, "WINDOWS-1252");
}

// Pasted text brings no-break and zero-width spaces,
// joined files bring byte order marks, and DOS editors end a file with Ctrl-Z.
size_t ch_space_length(const char *text)
{
	static const char *const spaces[] = {" ",      "\t",     "\f",     "\v",     "\x1a",  "\u00a0",
	                                     "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"};
	for (size_t i = 0; i < CH_LENGTH(spaces); i++) {
		if (ch_starts_with(text, spaces[i]))
			return strlen(spaces[i]);
	}
	return 0;
}

static void tidy(const char *at, const char *end, struct ch_text *line)
{
	for (bool after_space = true; at < end && !(after_space && *at == '#');) {
		size_t space = ch_space_length(at);
		if (!space && after_space && line->length)
			ch_text_add(line, " ");
		if (!space)
			ch_text_add_bytes(line, at, 1);
		after_space = space;
		at += space ? space : 1;
	}
}

struct ch_error *ch_lines_read(const char *path, ch_lines *lines)
{
	CH_AUTO_TEXT raw = {0};
	struct ch_error *error = read_all(path, &raw);
	if (error)
		return ch_error_wrap(error, "%s", path);
	CH_AUTO_FREE char *text = ch_lines_decode(&raw);
	if (!text)
		return ch_error_create(CH_ERROR_UNSUPPORTED, "%s: this is not a text file", path);

	unsigned number = 1;
	for (const char *at = text; *at; number++) {
		const char *end = at + strcspn(at, "\r\n");
		CH_AUTO_TEXT line = {0};
		tidy(at, end, &line);
		if (line.length)
			CH_PUSH(lines, (struct ch_line){ch_text_take(&line), number});
		at = end + (ch_starts_with(end, "\r\n") ? 2 : *end != '\0');
	}
	return NULL;
}

void ch_lines_release(ch_lines *lines)
{
	CH_FOR_EACH (line, lines)
		free(line->text);
	CH_ARRAY_RELEASE(lines);
}

struct ch_error *ch_line_error(const char *path, const struct ch_line *line, const char *problem)
{
	return ch_error_corrupt("%s: line %u: %s: %.200s", path, line->number, problem, line->text);
}
