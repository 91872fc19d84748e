#include "src/render/ci/cases.h"

#include <string.h>

static char *safe_line(const char *text)
{
	CH_AUTO_TEXT safe = {0};
	ch_text_add_safe(&safe, text, strlen(text));
	return ch_text_take(&safe);
}

static char *safe_lines(const char *text)
{
	CH_AUTO_TEXT safe = {0};
	while (text && *text) {
		size_t length = strcspn(text, "\n");
		ch_text_add_safe(&safe, text, length);
		ch_text_add(&safe, "\n");
		text += length + (text[length] == '\n');
	}
	return ch_text_take(&safe);
}

void ch_cases_add(ch_cases *cases, const char *kind, enum ch_outcome outcome, const char *name,
                  const char *message, const char *details)
{
	CH_PUSH(cases, (struct ch_case){kind, outcome, safe_line(name), safe_line(message),
	                                safe_lines(details)});
}

size_t ch_cases_count(const ch_cases *cases, enum ch_outcome outcome)
{
	size_t count = 0;
	CH_FOR_EACH (item, cases)
		count += item->outcome == outcome;
	return count;
}

void ch_cases_release(ch_cases *cases)
{
	CH_FOR_EACH (item, cases) {
		free(item->name);
		free(item->message);
		free(item->details);
	}
	CH_ARRAY_RELEASE(cases);
}
