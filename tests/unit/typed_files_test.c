#include "base/lines.h"
#include "src/engine/describe/descriptions.h"
#include "src/query/leaks.h"
#include "tests/unit/model.h"

#include <string.h>

TestSuite(typed_files, .init = scratch_enter, .fini = scratch_leave);

#define BYTES(literal)                                                                             \
	{                                                                                              \
		literal, sizeof(literal) - 1                                                               \
	}

Test(typed_files, encodings_and_line_endings_read_alike)
{
	static const struct {
		const void *bytes;
		size_t size;
	} forms[] = {
	    BYTES("a b\n\né\n"),
	    BYTES("a b\r\n\r\né"),
	    BYTES("a b\r\ré\r"),
	    BYTES("\ufeff  a \t\u00a0b # why\n# all\né\n\n\x1a"),
	    BYTES("a b\n\n\xe9\n"),
	    BYTES("\xff\xfe"
	          "a\0 \0b\0\r\0\n\0\n\0\xe9\0"),
	    BYTES("a\0 \0b\0\n\0\n\0\xe9\0"),
	    BYTES("\xfe\xff\0a\0 \0b\0\n\0\n\0\xe9"),
	};
	for (size_t i = 0; i < CH_LENGTH(forms); i++) {
		scratch_write("file", forms[i].bytes, forms[i].size);
		CH_AUTO_LINES lines = {0};
		ASSERT_OK(ch_lines_read("file", &lines));
		cr_assert_eq(lines.count, 2, "form %zu", i);
		cr_assert_str_eq(lines.items[0].text, "a b");
		cr_assert_str_eq(lines.items[1].text, "é");
		cr_assert_eq(lines.items[1].number, 3);
	}
}

Test(typed_files, what_is_not_text_is_refused)
{
	CH_AUTO_LINES lines = {0};
	scratch_write("file", "\177ELF\2\1\1\0\0", 9);
	assert_fails(ch_lines_read("file", &lines), "not a text file");
	assert_fails(ch_lines_read("absent", &lines), "absent: cannot open");
	assert_fails(ch_lines_read(".", &lines), "cannot read");
	assert_fails(ch_lines_read("/dev/zero", &lines), "too large");
	ASSERT_OK(ch_lines_read("/dev/null", &lines));
	cr_assert_eq(lines.count, 0);
}

Test(typed_files, hints_in_every_spelling)
{
	static const char *const cases[][3] = {
	    {"entry.value = session *", "entry.value", "session"},
	    {"entry.value=session*;", "entry.value", "session"},
	    {"entry.value->session *", "entry.value", "session"},
	    {"entry.value -> session", "entry.value", "session"},
	    {"entry->value -> session", "entry.value", "session"},
	    {"entry->value session *", "entry.value", "session"},
	    {"struct entry->value = struct session *", "entry.value", "session"},
	    {"entry . value: session **", "entry.value", "session *"},
	    {"ns::Entry::value\tns::Session", "ns::Entry::value", "ns::Session"},
	    {"Box<int, long>.data unsigned int *", "Box<int, long>.data", "unsigned int"},
	    {"(anonymous namespace)::g : std::map<int, Job>", "(anonymous namespace)::g",
	     "std::map<int, Job>"},
	    {"g_context = server  # the only one", "g_context", "server"},
	};
	for (size_t i = 0; i < CH_LENGTH(cases); i++) {
		scratch_write("hints", cases[i][0], strlen(cases[i][0]));
		struct ch_descriptions hints = {0};
		ASSERT_OK(ch_descriptions_read("hints", &hints));
		cr_assert_eq(hints.hints.count, 1);
		cr_assert_str_eq(hints.hints.items[0].place, cases[i][1]);
		cr_assert_str_eq(hints.hints.items[0].type, cases[i][2]);
		ch_descriptions_release(&hints);
	}
}

Test(typed_files, a_bad_hint_is_named_by_its_line)
{
	static const char *const cases[] = {"entry.value",        "entry.value =",   "= session",
	                                    "a = b = c",          "entry.value = *", "entry.value ->",
	                                    "two words = session"};
	for (size_t i = 0; i < CH_LENGTH(cases); i++) {
		CH_AUTO_FREE char *text = ch_format("g = server\r\n\r\n%s\r\n", cases[i]);
		scratch_write("hints", text, strlen(text));
		struct ch_descriptions hints = {0};
		assert_fails(ch_descriptions_read("hints", &hints), "hints: line 3");
		ch_descriptions_release(&hints);
	}
}

Test(typed_files, suppressions)
{
	static const char text[] = "leak:Job\nLeak : 48-byte block\nleak::Cache*\nrace:main\n";
	scratch_write("known", text, strlen(text));
	ch_suppressions suppressions = {0};
	assert_fails(ch_suppressions_read("known", &suppressions), "known: line 4");
	cr_assert_eq(suppressions.count, 3);
	cr_assert_str_eq(suppressions.items[0].pattern, "Job");
	cr_assert_str_eq(suppressions.items[1].pattern, "48-byte block");
	cr_assert_str_eq(suppressions.items[2].pattern, "leak::Cache*");
	ch_suppressions_release(&suppressions);
}
