#include "src/query/check.h"
#include "src/query/gates.h"
#include "src/query/why.h"
#include "tests/unit/model.h"

#include <inttypes.h>

static enum ch_outcome judge_leaks(uint64_t limit, uint64_t leaked, uint64_t undecided)
{
	struct ch_gates gates = {.fail_over = {.is_set = true, .bytes = limit}};
	ch_gates_judge_leaks(&gates, NULL, leaked, undecided, 1000);
	cr_assert_eq(gates.list.count, 1);
	enum ch_outcome outcome = gates.list.items[0].outcome;
	cr_assert_eq(ch_gates_have_tripped(&gates), outcome == CH_FAILED);
	ch_gates_release(&gates);
	return outcome;
}

Test(gates, leaks_that_may_be_suppressed_cannot_trip_one)
{
	cr_assert_eq(judge_leaks(100, 100, 50), CH_PASSED);
	cr_assert_eq(judge_leaks(100, 101, 0), CH_FAILED);
	cr_assert_eq(judge_leaks(100, 150, 50), CH_UNJUDGED);
	cr_assert_eq(judge_leaks(100, 151, 50), CH_FAILED);
}

static bool trips_on_blocks_under(const char *owner, enum ch_measure measure, bool is_budget)
{
	CH_AUTO(ch_snapshot) *before = model_create();
	CH_AUTO(ch_snapshot) *after = model_create();
	model_add(before, "cache", NULL, 10, 10);
	model_add(after, "cache", NULL, 10, 10);
	model_add(after, owner, NULL, 1, 4096)->state = CH_STATE_UNKNOWN;
	struct ch_limit limit = {.is_set = true, .bytes = 100};
	struct ch_gates gates = {0};
	if (is_budget)
		CH_PUSH(&gates.budget,
		        (struct ch_rule){.measure = measure, .limit = limit, .text = ch_strdup("rule")});
	else
		gates.fail_over = limit;
	const struct ch_snapshot *both[] = {before, after};
	CH_AUTO(ch_diff) *diff = ch_diff_create(both, 2, CH_KEY_TYPE);
	ch_gates_judge_growth(&gates, diff, both);
	cr_assert_eq(gates.list.count, 1);
	cr_assert_neq(gates.list.items[0].outcome, CH_UNJUDGED);
	bool has_tripped = ch_gates_have_tripped(&gates);
	ch_gates_release(&gates);
	return has_tripped;
}

Test(gates, none_on_size_or_growth_counts_what_a_call_in_flight_may_hold)
{
	static const char *const owners[] = {"(parent's threads)", "(call in flight)",
	                                     "(call in flight)/*"};
	for (size_t i = 0; i < CH_LENGTH(owners); i++) {
		cr_assert_eq(trips_on_blocks_under(owners[i], CH_MEASURE_LIVE, true), i == 0);
		cr_assert_eq(trips_on_blocks_under(owners[i], CH_MEASURE_GROWTH, true), i == 0);
		cr_assert_eq(trips_on_blocks_under(owners[i], CH_MEASURE_GROWTH, false), i == 0);
	}
}

// Block 0 is held by a root, and holds 1 and 2, which both point to 3.
static struct ch_snapshot *diamond(void)
{
	static const struct model_edge edges[] = {{0, 1}, {0, 2}, {1, 3}, {2, 3}, {4, 0}};
	return model_graph(4, edges, CH_LENGTH(edges));
}

Test(why, a_shared_block_has_one_path_and_another_referrer)
{
	CH_AUTO(ch_snapshot) *model = diamond();
	CH_AUTO_FREE char *address = ch_format("0x%" PRIx64, model->live.address[3] + 1);
	CH_AUTO(ch_why) *why = NULL;
	ASSERT_OK(ch_why_create(model, address, 1, &why));
	cr_assert(why->block == 3 && why->dominator == 0 && why->retained.bytes == 16);
	cr_assert_eq(why->holders.count, 1);
	cr_assert_eq(why->holders.items[0].path.count, 3);
	cr_assert_eq(why->referrers.count, 1);
	cr_assert_eq(ch_edge_source(model, why->referrers.items[0]), 2);
}

Test(check, a_finding_names_its_block_the_one_before_and_the_pointers)
{
	CH_AUTO(ch_snapshot) *model = diamond();
	const uint64_t *address = model->live.address;
	struct ch_finding findings[] = {{.block = {address[3], address[3] + 16}},
	                                {.block = {address[0], address[0] + 16}}};
	struct ch_heap heap = {.findings = {.items = findings, .count = CH_LENGTH(findings)}};
	CH_AUTO(ch_check) *check = ch_check_create(model, &heap, &(ch_warnings){0}, SIZE_MAX);
	cr_assert(check->has_verdict && check->list.count == 2);
	const struct ch_corruption *last = &check->list.items[0], *first = &check->list.items[1];
	cr_assert(last->block.named == 3 && last->neighbour.named == 2 && last->pointers.count == 2);
	cr_assert(first->block.named == 0 && first->neighbour.named == CH_NO_BLOCK);
}
