// Text from a case appears only in code spans and code blocks. Backslash escapes would not do:
// GitHub makes links of addresses, @names and #numbers after it has undone them.
#include "src/render/ci/markdown.h"

#include <string.h>

enum {
	// GitHub drops a job summary of over 1 MiB.
	MOST_BYTES = 900 << 10,
	BLOCK_FENCE = 3
};

static const char *const outcome_words[CH_OUTCOME_COUNT] = {"Passed", "Failed", "Not judged"};

// A run of backticks that is longer than any in the text.
static void add_fence(struct ch_text *out, const char *text, size_t length)
{
	while ((text = strchr(text, '`'))) {
		size_t run = strspn(text, "`");
		length = CH_MAX(length, run + 1);
		text += run;
	}
	while (length--)
		ch_text_add(out, "`");
}

static void add_span(struct ch_text *out, const char *text)
{
	// A reader strips one space from each end.
	const char *pad = !*text || *text == ' ' || strchr(text, '`') ? " " : "";
	add_fence(out, text, 1);
	ch_text_format(out, "%s%s%s", pad, text, pad);
	add_fence(out, text, 1);
}

static void add_case(struct ch_text *out, const struct ch_case *item)
{
	ch_text_format(out, "\n### %s: %s ", outcome_words[item->outcome], item->kind);
	add_span(out, item->name);
	ch_text_add(out, "\n\nResult: ");
	add_span(out, item->message);
	ch_text_add(out, "\n");
	if (!*item->details)
		return;
	ch_text_add(out, "\n");
	add_fence(out, item->details, BLOCK_FENCE);
	ch_text_format(out, "text\n%s", item->details);
	add_fence(out, item->details, BLOCK_FENCE);
	ch_text_add(out, "\n");
}

void ch_cases_markdown(const ch_cases *cases, const char *title, struct ch_text *out)
{
	static const enum ch_outcome order[] = {CH_FAILED, CH_UNJUDGED, CH_PASSED};
	ch_text_add(out, "## ");
	add_span(out, title);
	ch_text_format(out, "\n\n%zu failed, %zu not judged, %zu passed.\n",
	               ch_cases_count(cases, CH_FAILED), ch_cases_count(cases, CH_UNJUDGED),
	               ch_cases_count(cases, CH_PASSED));
	size_t left_out = 0;
	for (size_t i = 0; i < CH_LENGTH(order); i++) {
		CH_FOR_EACH (item, cases) {
			size_t length = out->length;
			if (item->outcome == order[i])
				add_case(out, item);
			if (out->length > MOST_BYTES) {
				ch_text_truncate(out, length);
				left_out++;
			}
		}
	}
	if (left_out)
		ch_text_format(out, "\n%zu more did not fit.\n", left_out);
}
