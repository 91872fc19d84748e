#include "base/model/blocks.h"
#include "base/model/memory.h"
#include "base/names.h"
#include "base/sort.h"
#include "base/text.h"

#include <criterion/criterion.h>
#include <stdio.h>

static void assert_safe(const char *raw, const char *expected)
{
	CH_AUTO_TEXT text = {0};
	ch_text_add_safe(&text, raw, strlen(raw));
	cr_assert_str_eq(ch_text_string(&text), expected);
}

Test(text, controls_and_invalid_utf8_are_escaped)
{
	assert_safe("a\033[31m\tb\n", "a\\x1b[31m\\x09b\\x0a");
	assert_safe("caf\xc3\xa9 \xe2\x86\x92", "caf\xc3\xa9 \xe2\x86\x92");
	assert_safe("\xc2\x9b", "\\xc2\\x9b");
	assert_safe("\xc0\xaf\xff\xe2\x86", "\\xc0\\xaf\\xff\\xe2\\x86");
	assert_safe("\xed\xa0\x80", "\\xed\\xa0\\x80");
}

Test(names, equal_text_has_one_number)
{
	struct ch_names names = {0};
	for (int round = 0; round < 2; round++) {
		for (unsigned i = 1; i <= 1000; i++) {
			char text[16];
			snprintf(text, sizeof(text), "name %u", i);
			cr_assert_eq(ch_names_add(&names, text), i);
		}
	}
	cr_assert_str_eq(ch_names_text(&names, 77), "name 77");
	cr_assert_eq(ch_names_find(&names, "other"), 0);
	ch_names_release(&names);
}

Test(blocks, a_size_over_4_gib_is_kept_whole)
{
	struct ch_blocks blocks = {0};
	ch_blocks_add(&blocks, 0x1000, 24);
	ch_blocks_add(&blocks, 0x2000, 5ULL << 30);
	cr_assert_eq(ch_blocks_size(&blocks, 1), 5ULL << 30);
	cr_assert_eq(ch_blocks_search(&blocks, 0x1017), 0);
	cr_assert_eq(ch_blocks_search(&blocks, 0x1018), CH_NO_BLOCK);
	cr_assert_eq(ch_blocks_search(&blocks, 5ULL << 30), 1);
	ch_blocks_release(&blocks);
}

Test(blocks, sizes_around_the_limit_of_the_column_are_kept)
{
	struct ch_blocks blocks = {0};
	for (uint64_t i = 0; i < 5; i++)
		ch_blocks_add(&blocks, i << 20, 65533 + i);
	ch_blocks_set(&blocks, 4, (4 << 20) + 16, 65521);
	for (uint64_t i = 0; i < 4; i++)
		cr_assert_eq(ch_blocks_size(&blocks, i), 65533 + i);
	cr_assert_eq(ch_blocks_size(&blocks, 4), 65521);
	ch_blocks_release(&blocks);
}

Test(memory, absent_bytes_are_missing_and_holes_are_skipped)
{
	static const uint8_t file[64] = {[15] = 1, [16] = 2};
	struct ch_memory memory = {.word_size = 8};
	CH_PUSH(&memory.segments,
	        (struct ch_segment){.start = 116, .end = 200, .bytes = file + 16, .present = 48});
	CH_PUSH(&memory.segments,
	        (struct ch_segment){.start = 100, .end = 116, .bytes = file, .present = 16});
	ch_ranges_add(&memory.zeros, 124, 140);
	ch_memory_finish(&memory);

	uint64_t word;
	cr_assert(ch_memory_word(&memory, 115, &word));
	cr_assert_eq(word, 0x201);
	cr_assert_not(ch_memory_word(&memory, 160, &word));
	cr_assert_eq(ch_memory_bytes(&memory, 100, 64), file);
	cr_assert_null(ch_memory_bytes(&memory, 100, 65));

	const struct ch_range expected[] = {{100, 116}, {116, 124}, {140, 164}};
	struct ch_range rest = {0, 1000};
	struct ch_run run;
	for (size_t i = 0; i < CH_LENGTH(expected); i++) {
		cr_assert(ch_memory_next_run(&memory, &rest, &run));
		cr_assert(run.address == expected[i].start && run.address + run.size == expected[i].end);
	}
	cr_assert_not(ch_memory_next_run(&memory, &rest, &run));
	ch_memory_release(&memory);
}

Test(sort, orders_by_key_and_keeps_ties_in_place)
{
	struct item {
		size_t place;
		uint64_t key;
	} items[500];
	for (uint64_t round = 0, seed = 1; round < 64; round++) {
		size_t count = round * 7, sum = 0;
		for (size_t i = 0; i < count; i++) {
			seed = seed * 6364136223846793005 + 1442695040888963407;
			items[i] = (struct item){i, seed >> round << round % 9};
		}
		ch_sort_by_key(items, count, sizeof(*items), offsetof(struct item, key));
		for (size_t i = 1; i < count; i++)
			cr_assert(items[i - 1].key < items[i].key ||
			          (items[i - 1].key == items[i].key && items[i - 1].place < items[i].place));
		for (size_t i = 0; i < count; i++)
			sum += items[i].place + 1;
		cr_assert_eq(sum, count * (count + 1) / 2);
	}
}
