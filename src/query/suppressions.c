#include "src/query/suppressions.h"

#include "base/lines.h"

#include <string.h>

// NULL for the syntax of other tools, which would never match: `race:name`, or Valgrind's braces.
static const char *pattern_of(const char *line)
{
	if (ch_starts_with(line, "leak:::"))
		return line + strlen("leak:");
	size_t word = strspn(line, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
	const char *colon = line + word + (line[word] == ' ');
	if (colon[0] != ':' || colon[1] == ':')
		return strcmp(line, "{") != 0 ? line : NULL;
	bool is_leak = word == strlen("leak") && strncasecmp(line, "leak", word) == 0;
	return is_leak && colon[1] ? colon + 1 + (colon[1] == ' ') : NULL;
}

struct ch_error *ch_suppressions_read(const char *path, ch_suppressions *suppressions)
{
	CH_AUTO_LINES lines = {0};
	CH_TRY(ch_lines_read(path, &lines));
	CH_FOR_EACH (line, &lines) {
		const char *pattern = pattern_of(line->text);
		if (!pattern)
			return ch_line_error(path, line, "expected a pattern like `Session` or `leak:ssl_*`");
		struct ch_suppression suppression = {
		    .pattern = ch_strdup(pattern), .path = path, .line = line->number};
		if (pattern != line->text)
			suppression.stack = ch_stack_pattern_parse(pattern);
		CH_PUSH(suppressions, suppression);
	}
	return NULL;
}

void ch_suppressions_release(ch_suppressions *suppressions)
{
	CH_FOR_EACH (suppression, suppressions) {
		free(suppression->pattern);
		ch_stack_pattern_release(&suppression->stack);
	}
	CH_ARRAY_RELEASE(suppressions);
}

bool ch_suppressions_name_stacks(const ch_suppressions *suppressions)
{
	CH_FOR_EACH (suppression, suppressions) {
		if (suppression->stack.text)
			return true;
	}
	return false;
}
