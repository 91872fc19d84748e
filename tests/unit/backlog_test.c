#include "src/analysis/trace/backlog.h"

#include <criterion/criterion.h>

enum {
	COUNT = 20000,
	BASE = 1 << 30,
	SPACING = 4096
};

// Of any size, and often at the edge of what a form can hold.
static uint64_t roll(uint64_t *seed)
{
	static const uint64_t edges[] = {0, 0, 0, 0, 1, 63, 64, 255, 256, UINT32_MAX, UINT64_MAX};
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return *seed >> 62 ? edges[(*seed >> 20) % CH_LENGTH(edges)] : *seed >> (*seed >> 20) % 64;
}

static void add(struct ch_stationery *stationery, struct ch_backlog *backlog, struct ch_item item)
{
	ch_backlog_add(stationery, backlog, item.address, item.used,
	               ch_key_pair(item.edge, item.spare));
}

Test(backlog, gives_items_back_in_order)
{
	struct ch_stationery stationery = {0};
	struct ch_backlog backlog = {0};
	struct ch_item *put = ch_alloc(COUNT, sizeof(*put)), *got = ch_alloc(COUNT, sizeof(*got));
	for (uint64_t count = 0, seed = 1; count < COUNT; count += 1 + count / 20) {
		for (size_t i = 0; i < count; i++) {
			put[i] = (struct ch_item){roll(&seed) >> 2, roll(&seed), roll(&seed), roll(&seed)};
			add(&stationery, &backlog, put[i]);
		}
		struct ch_backlog closed = ch_backlog_close(&backlog);
		size_t taken = 0;
		while (closed.count)
			taken += ch_backlog_take(&stationery, &closed, 1 + roll(&seed) % 50, got + taken);
		cr_assert(taken == count && memcmp(put, got, count * sizeof(*put)) == 0);
	}
	free(put);
	free(got);
	ch_stationery_release(&stationery);
}

Test(backlog, sorts_scattered_items_by_address_and_loses_none)
{
	struct ch_heap heap = {0};
	for (uint64_t i = 0; i < COUNT; i++)
		ch_blocks_add(&heap.live, BASE + i * SPACING, 16);
	struct ch_index index;
	cr_assert(ch_index_build(&heap, &(struct ch_memory){.word_size = 8}, &index));
	struct ch_stationery stationery = {0};
	struct ch_backlog backlog = {0};
	for (uint64_t i = 0; i < COUNT; i++)
		add(&stationery, &backlog,
		    (struct ch_item){.address = BASE + i * 7919 % COUNT * SPACING, .used = i});
	backlog = ch_backlog_close(&backlog);
	cr_assert(ch_backlog_is_scattered(&backlog));

	ch_backlog_sort(&stationery, &backlog, &index);
	size_t wrong = 0;
	uint64_t seen = 0, sum = 0;
	for (struct ch_item item; ch_backlog_take(&stationery, &backlog, 1, &item); seen++) {
		wrong += (item.address - BASE) / SPACING - seen + 4 > 8 ||
		         item.address != BASE + item.used * 7919 % COUNT * SPACING;
		sum += item.used;
	}
	cr_assert(seen == COUNT && sum == (uint64_t)COUNT * (COUNT - 1) / 2 && !wrong);
	ch_stationery_release(&stationery);
	ch_index_release(&index);
	ch_blocks_release(&heap.live);
}
