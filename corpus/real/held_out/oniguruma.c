// A highlighter of syntax, on Oniguruma.
#include "../causes.h"

#include <oniguruma.h>

struct end_rule {
	char *source;
	OnigRegex regex;
	struct end_rule *older;
};

struct highlighter {
	OnigRegex assignment;
	struct end_rule *end_rules;
} g_highlighter;

static OnigRegex compile(const char *source)
{
	OnigRegex regex;
	OnigErrorInfo error;
	const OnigUChar *start = (const OnigUChar *)source;
	require(onig_new(&regex, start, start + strlen(source), ONIG_OPTION_NONE, ONIG_ENCODING_UTF8,
	                 ONIG_SYNTAX_DEFAULT, &error) == ONIG_NORMAL);
	return regex;
}

// Each delimiter of a here-document gets a pattern, which is kept.
static void open_here_document(int number)
{
	char source[64];
	snprintf(source, sizeof(source), "^[ \\t]*(END_%d)([;)]|$)", number);
	struct end_rule *rule = malloc(sizeof(*rule));
	require(rule != NULL);
	*rule = (struct end_rule){strdup(source), compile(source), g_highlighter.end_rules};
	g_highlighter.end_rules = rule;
}

// There is no onig_region_free.
static void scan_line(int number)
{
	char text[64];
	const OnigUChar *start = (const OnigUChar *)text;
	const OnigUChar *end = start + snprintf(text, sizeof(text), "width = %d", number);
	OnigRegion *region = onig_region_new();
	require(onig_search(g_highlighter.assignment, start, end, start, end, region,
	                    ONIG_OPTION_NONE) == 0);
}

int main(void)
{
	OnigEncoding encodings[] = {ONIG_ENCODING_UTF8};
	onig_initialize(encodings, 1);
	g_highlighter.assignment = compile("(\\w+) = (\\d+)");
	static const struct cause causes[] = {
	    {"end-rules", 7000, open_here_document}, {"regions", 60000, scan_line}, {0}};
	return grow_on_request(causes);
}
