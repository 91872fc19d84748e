#include "heapwalk/glibc/subset.h"

#include <criterion/criterion.h>

enum {
	MOST_ITEMS = 9
};

static unsigned below(uint64_t *seed, unsigned limit)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (*seed >> 33) % limit;
}

// How many likely items the set has, or -1 if it is no answer.
static int judge(const struct ch_subset_item *items, unsigned set, struct ch_tally wanted)
{
	struct ch_tally sum = {0};
	uint64_t covered = 0;
	int likely = 0;
	for (unsigned i = 0; i < MOST_ITEMS; i++) {
		if (!(set >> i & 1))
			continue;
		if (items[i].extent.start < covered)
			return -1;
		covered = items[i].extent.end;
		ch_tally_add(&sum, (struct ch_tally){1, covered - items[i].extent.start});
		likely += items[i].is_likely;
	}
	return sum.count == wanted.count && sum.bytes == wanted.bytes ? likely : -1;
}

Test(glibc_subset, agrees_with_trying_every_set)
{
	uint64_t seed = 1;
	unsigned seen[CH_SUBSET_SEVERAL + 1] = {0};
	for (int round = 0; round < 3000; round++) {
		struct ch_subset_item items[MOST_ITEMS];
		for (uint64_t i = 0, start = 0; i < MOST_ITEMS; i++) {
			start += 1 + below(&seed, 4);
			items[i] = (struct ch_subset_item){.extent = {start, start + 1 + below(&seed, 6)},
			                                   .is_likely = below(&seed, 3) == 0};
		}
		struct ch_tally wanted = {1 + below(&seed, 4), 1 + below(&seed, 16)};

		int best = 0;
		unsigned answers = 0, shared = 0;
		for (unsigned set = 0; set < 1 << MOST_ITEMS; set++) {
			int likely = judge(items, set, wanted);
			if (likely < best)
				continue;
			answers = likely > best ? 1 : answers + 1;
			shared = answers == 1 ? set : shared & set;
			best = likely;
		}

		enum ch_subset_result result = ch_subset_choose(items, MOST_ITEMS, wanted);
		cr_assert_eq(result, CH_MIN(answers, CH_SUBSET_SEVERAL), "round %d", round);
		for (unsigned i = 0; i < MOST_ITEMS; i++)
			cr_assert_eq(items[i].is_chosen, shared >> i & 1, "round %d", round);
		seen[result]++;
	}
	cr_assert(seen[CH_SUBSET_NONE] && seen[CH_SUBSET_ONE] && seen[CH_SUBSET_SEVERAL]);
}

Test(glibc_subset, finds_one_decoy_among_the_most_chunks_that_malloc_maps)
{
	const size_t count = 65537, decoy = 1234;
	CH_AUTO_FREE struct ch_subset_item *items = ch_alloc(count, sizeof(*items));
	for (size_t i = 0; i < count; i++)
		items[i].extent = (struct ch_range){100 * i, 100 * i + (i == decoy ? 2 : 50)};
	struct ch_tally wanted = {count - 1, 50 * (count - 1)};
	cr_assert_eq(ch_subset_choose(items, count, wanted), CH_SUBSET_ONE);
	cr_assert(!items[decoy].is_chosen && items[decoy + 1].is_chosen);
}
