#include "base/text.h"
#include "src/engine/describe/descriptions.h"
#include "tests/unit/model.h"

Test(descriptions, the_built_in_files_pass_the_checks)
{
	struct ch_descriptions built_in = {0};
	ASSERT_OK(ch_descriptions_add_built_in(&built_in, true));
	cr_assert_gt(built_in.sections.count, 0);
	cr_assert_eq(built_in.hints.count, 0);
	ch_descriptions_release(&built_in);
}

// A run reads them by a shorter way than a user's file, which a copy of one must not show.
Test(descriptions, a_built_in_file_reads_the_same_as_a_users)
{
	struct ch_descriptions built_in = {0}, read = {0};
	ASSERT_OK(ch_descriptions_add_built_in(&built_in, false));
	for (const struct ch_built_in_file *file = ch_built_in_files; file->path; file++) {
		CH_AUTO_FREE char *path = ch_format("%s/%s", SOURCE_DIR, file->path);
		ASSERT_OK(ch_descriptions_read(ch_arena_strdup(&read.arena, path), &read));
	}
	cr_assert_eq(read.sections.count, built_in.sections.count);
	for (size_t i = 0; i < read.sections.count; i++) {
		const struct ch_section *a = &read.sections.items[i], *b = &built_in.sections.items[i];
		cr_assert_eq(a->settings.count, b->settings.count, "%s:%u", b->path, b->line);
		for (size_t at = 0; at < a->settings.count; at++) {
			cr_assert_str_eq(a->settings.items[at].key, b->settings.items[at].key);
			cr_assert_str_eq(a->settings.items[at].value, b->settings.items[at].value);
		}
	}
	ch_descriptions_release(&built_in);
	ch_descriptions_release(&read);
}
