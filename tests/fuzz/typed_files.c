// What people type: hints, suppressions, budgets, patterns, sizes and addresses.
#include "base/units.h"
#include "src/engine/describe/descriptions.h"
#include "src/query/budget.h"
#include "src/query/glob.h"
#include "src/query/leaks.h"
#include "tests/fuzz/input.h"

static void parse_words(const uint8_t *bytes, size_t size)
{
	CH_AUTO_FREE char *text = ch_strndup((const char *)bytes, size);
	char *rest = text;
	const char *word = strsep(&rest, "\n");
	uint64_t number;
	if (ch_size_parse(word, &number))
		REQUIRE(*ch_size_figure(number).text && *ch_size_delta_figure(number).text);
	if (ch_count_parse(word, &number))
		REQUIRE(*ch_count_figure(number).text && *ch_count_delta_figure(number).text);
	ch_address_parse(word, &number);
	struct ch_limit limit;
	if (ch_limit_parse(word, &limit))
		ch_limit_bytes(limit, UINT64_MAX >> size % 64);
	ch_glob_match(word, rest ? rest : "");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const char *path = fuzz_path(bytes, size);
	struct ch_descriptions hints = {0};
	succeeded(ch_descriptions_read(path, &hints));
	ch_descriptions_release(&hints);
	ch_suppressions suppressions = {0};
	succeeded(ch_suppressions_read(path, &suppressions));
	ch_suppressions_release(&suppressions);
	ch_budget budget = {0};
	REQUIRE(!succeeded(ch_budget_read(path, &budget)) || budget.count);
	CH_FOR_EACH (rule, &budget)
		REQUIRE(rule->limit.is_set && *rule->text && !(rule->type && rule->owner));
	ch_budget_release(&budget);
	parse_words(bytes, size);
	return 0;
}
