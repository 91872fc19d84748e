#include "formats/snapshot.h"
#include "src/engine/summary/sites.h"
#include "src/query/leaks.h"
#include "tests/unit/model.h"

#include <math.h>

enum {
	BLOCKS = 40000, // in each row
	SIZE = 64,
};

// A reachable row and a leaked one. In the first, 0xa allocated three blocks in four and 0xb the
// rest; in the second, 0xb allocated all. Both were called from 0xc.
static struct ch_snapshot *recorded(uint64_t period)
{
	struct ch_snapshot *model = model_create();
	model_add(model, "kept", "Job", BLOCKS, SIZE);
	model_add(model, "(leaked)/Job", "Job", BLOCKS, SIZE)->state = CH_STATE_LEAKED;
	CH_AUTO_RAW_SITES raw = {.sampling_period = period};
	ch_raw_sites_add(&raw, (uint64_t[]){0xa, 0xc, 0xc}, 3);
	ch_raw_sites_add(&raw, (uint64_t[]){0xb, 0xc}, 2);

	size_t count = (size_t)2 * BLOCKS;
	model->has_blocks = true;
	model->row = ch_alloc(count, sizeof(*model->row));
	raw.stack_of_block = ch_alloc(count, sizeof(*raw.stack_of_block));
	double chance = period ? 1 - exp(-(double)SIZE / (double)period) : 1;
	CH_FOR_EACH (stack, &raw.stacks)
		stack->weight = ch_sample_weight(SIZE, period);
	uint64_t seed = 1;
	for (size_t block = 0; block < count; block++) {
		ch_blocks_add(&model->live, 0x1000 + block * SIZE, SIZE);
		model->row[block] = block >= BLOCKS;
		if (model_random(&seed, 1000000) < chance * 1000000)
			raw.stack_of_block[block] = block < BLOCKS && block % 4 ? 1 : 2;
	}
	struct ch_process process = {.os = CH_OS_OTHER};
	CH_AUTO(ch_symbols) *symbols = ch_symbols_create(&process, &(struct ch_symbols_options){0});
	ch_name_sites(&raw, &model->live, NULL, symbols, model);
	ASSERT_OK(ch_snapshot_check(model));
	return model;
}

static struct ch_site_sum sum_of(const struct ch_snapshot *model, const char *name)
{
	CH_AUTO(ch_site_table) *table = ch_site_table_create(model, (struct ch_site_view){0});
	CH_FOR_EACH (sum, &table->list) {
		if (strcmp(sum->name, name) == 0)
			return *sum;
	}
	return (struct ch_site_sum){0};
}

static void assert_all_leaks_are_of_b(const struct ch_snapshot *model)
{
	CH_AUTO(ch_leaks) *leaks = ch_leaks_create(model, &(ch_suppressions){0});
	ch_leaks_group_by_site(leaks, model, (struct ch_site_view){0});
	cr_assert_eq(leaks->groups.count, 1);
	cr_assert_str_eq(leaks->groups.items[0].name, "0xb");
	cr_assert_eq(leaks->groups.items[0].direct.count, BLOCKS);
	cr_assert_eq(leaks->groups.items[0].direct.bytes, (uint64_t)BLOCKS * SIZE);
}

Test(sites, every_block_counts_once)
{
	CH_AUTO(ch_snapshot) *model = recorded(0);
	cr_assert_eq(sum_of(model, "0xa").flat.count, 30000);
	cr_assert_eq(sum_of(model, "0xb").flat.count, 50000);
	cr_assert_eq(sum_of(model, "0xc").flat.count, 0);
	cr_assert_eq(sum_of(model, "0xc").cumulative.count, 80000);
	assert_all_leaks_are_of_b(model);
}

Test(sites, samples_share_out_exact_rows)
{
	CH_AUTO(ch_snapshot) *model = recorded(4096);
	cr_assert_float_eq((double)sum_of(model, "0xa").flat.count, 30000, 3000);
	cr_assert_eq(sum_of(model, "0xc").cumulative.count, 80000);
	assert_all_leaks_are_of_b(model);
}

Test(sites, rows_without_a_sample_have_no_site)
{
	CH_AUTO(ch_snapshot) *model = recorded(UINT64_C(1) << 60);
	cr_assert_geq(sum_of(model, "(no recorded site)").flat.count, BLOCKS);
}

#define ASSERT_REFUSED(change, words)                                                              \
	do {                                                                                           \
		CH_AUTO(ch_snapshot) *model = recorded(0);                                                 \
		struct ch_sites *sites = &model->sites;                                                    \
		(change);                                                                                  \
		assert_fails(ch_snapshot_check(model), words);                                             \
	} while (0)

Test(sites, sites_that_contradict_the_snapshot_are_refused)
{
	ASSERT_REFUSED(sites->calls.items[1].caller = 1, "before its caller");
	ASSERT_REFUSED(sites->rows.items[0].call = 99, "no stack");
	ASSERT_REFUSED(sites->rows.items[0].row = 3, "no row");
	ASSERT_REFUSED(sites->rows.items[0].in_use.bytes++, "do not add up");
	ASSERT_REFUSED(sites->rows.items[0].allocated.bytes = UINT64_MAX, "overflow");
	ASSERT_REFUSED(sites->call_of_block[0] = 99, "not there");
	ASSERT_REFUSED(sites->is_profile = true, "a profile has a heap");
}
