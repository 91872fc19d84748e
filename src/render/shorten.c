#include "src/render/shorten.h"

#include "base/alloc.h"
#include "base/text.h"

#include <string.h>

enum {
	DEEPEST = 8 // arguments that lie deeper go at once
};

static bool starts_character(char byte)
{
	return ((unsigned char)byte & 0xc0) != 0x80;
}

size_t ch_width_of(const char *text)
{
	size_t width = 0;
	for (; *text; text++)
		width += starts_character(*text);
	return width;
}

// Keeps the arguments of this many levels. False if the brackets do not pair up, as in `operator<`.
static bool keep_levels(const char *text, size_t levels, struct ch_text *kept)
{
	ch_text_truncate(kept, 0);
	size_t depth = 0;
	for (; *text; text++) {
		depth -= *text == '>' && depth;
		if (depth <= levels)
			ch_text_add_bytes(kept, text, 1);
		if (*text == '<' && depth++ == levels)
			ch_text_add(kept, "…");
	}
	return !depth;
}

char *ch_shorten_templates(const char *text, size_t width)
{
	if (ch_width_of(text) <= width)
		return ch_strdup(text);
	CH_AUTO_TEXT kept = {0};
	for (size_t levels = DEEPEST; levels-- > 0;) {
		if (!keep_levels(text, levels, &kept))
			return ch_strdup(text);
		if (ch_width_of(ch_text_string(&kept)) <= width)
			break;
	}
	return ch_text_take(&kept);
}

static const char *skip_characters(const char *text, size_t count)
{
	for (; count && *text; count -= starts_character(*text))
		text++;
	return text;
}

char *ch_shorten(const char *text, size_t width)
{
	CH_AUTO_FREE char *plain = ch_shorten_templates(text, width);
	size_t whole = ch_width_of(plain);
	if (whole <= width)
		return CH_MOVE(plain);
	size_t room = width - (width > 0), head = room / 3;
	return ch_format("%.*s…%s", (int)(skip_characters(plain, head) - plain), plain,
	                 skip_characters(plain, whole - (room - head)));
}
