// Names of types and variables, and making any text safe to print.
#include "symbols/spelling/spelling.h"
#include "base/text.h"
#include "tests/fuzz/input.h"

static const char *lambda_at(void *context, const char *file, unsigned line)
{
	return line % 2 && *file ? context : NULL;
}

static const char *enumerator(void *context, const char *type, int64_t value)
{
	return value % 2 && *type ? context : NULL;
}

static void check_safe_text(const uint8_t *bytes, size_t size)
{
	CH_AUTO_TEXT once = {0};
	CH_AUTO_TEXT twice = {0};
	ch_text_add_safe(&once, bytes, size);
	ch_text_add_safe(&twice, ch_text_string(&once), once.length);
	REQUIRE(strcmp(ch_text_string(&once), ch_text_string(&twice)) == 0);
	for (size_t i = 0; i < once.length; i++)
		REQUIRE((uint8_t)once.bytes[i] >= ' ' && once.bytes[i] != 0x7f);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	CH_AUTO_FREE char *text = ch_strndup((const char *)bytes, size);
	struct ch_arena arena = {0};
	const struct ch_speller speller = {.arena = &arena,
	                                   .keeps_functions = size % 2,
	                                   .context = "a::b",
	                                   .lambda_at = lambda_at,
	                                   .enumerator = enumerator};
	struct ch_spelling spelling = ch_spell(&speller, text);
	REQUIRE(spelling.name && spelling.bare);
	struct ch_slice argument;
	if (ch_spelling_argument(text, size % 3, &argument))
		REQUIRE(argument.start >= text && argument.length <= strlen(argument.start));
	ch_arena_release(&arena);
	check_safe_text(bytes, size);
	return 0;
}
