// A filter of log lines, on PCRE2.
#include "../causes.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <search.h>

struct rule {
	char *source;
	pcre2_code *code;
};

struct filter {
	pcre2_code *words;
	pcre2_code *nested;
	void *rules; // a tree of tsearch
} g_filter;

static pcre2_code *compile(const char *source)
{
	int error;
	PCRE2_SIZE offset;
	pcre2_code *code =
	    pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, 0, &error, &offset, NULL);
	require(code != NULL);
	return code;
}

static int compare_rules(const void *left, const void *right)
{
	return strcmp(((const struct rule *)left)->source, ((const struct rule *)right)->source);
}

static void cache_rule(int number)
{
	char source[96];
	snprintf(source, sizeof(source), "^request-%d: ([a-z_]+)=([0-9a-f]{8}|none)$", number);
	struct rule *rule = malloc(sizeof(*rule));
	require(rule != NULL);
	*rule = (struct rule){strdup(source), compile(source)};
	require(tsearch(rule, &g_filter.rules, compare_rules) != NULL);
}

static void miss_line(int number)
{
	char line[64];
	int length = snprintf(line, sizeof(line), "%d lines = skipped", number);
	pcre2_match_data *match = pcre2_match_data_create_from_pattern(g_filter.words, NULL);
	if (pcre2_match(g_filter.words, (PCRE2_SPTR)line, length, 0, 0, match, NULL) < 0)
		return;
	pcre2_match_data_free(match);
}

// Freeing a match context does not free its JIT stack, which is a mapping.
static void match_on_new_stack(int number)
{
	char line[3000];
	memset(line, 'a' + number % 2, sizeof(line));
	pcre2_match_context *context = pcre2_match_context_create(NULL);
	pcre2_jit_stack_assign(context, NULL, pcre2_jit_stack_create(32768, 131072, NULL));
	pcre2_match_data *match = pcre2_match_data_create(4, NULL);
	require(pcre2_jit_match(g_filter.nested, (PCRE2_SPTR)line, sizeof(line), 0, 0, match, context) >
	        0);
	pcre2_match_data_free(match);
	pcre2_match_context_free(context);
}

int main(void)
{
	g_filter = (struct filter){compile("(\\w+)=(\\w+)"), compile("^(a|b)*$"), NULL};
	require(pcre2_jit_compile(g_filter.nested, PCRE2_JIT_COMPLETE) == 0);
	static const struct cause causes[] = {{"rule-cache", 24000, cache_rule},
	                                      {"match-data", 800, miss_line},
	                                      {"jit-stacks", 120, match_on_new_stack},
	                                      {0}};
	return grow_on_request(causes);
}
