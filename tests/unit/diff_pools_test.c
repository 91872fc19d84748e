#include "src/query/diff.h"
#include "tests/unit/model.h"

#define OBJECT UINT64_C(64)
#define MIB (UINT64_C(1) << 20)

// One mapping of 64 MiB, of which `touched` bytes are used.
static struct ch_snapshot *with_mapping(enum ch_region_kind kind, uint64_t touched)
{
	struct ch_snapshot *model = model_create();
	struct ch_extent extent = {64 * MIB, 64 * MIB, touched};
	model_add(model, "g_config", "config", 1, 4096);
	model->account.is_known = true;
	model->account.used_basis = CH_USED_RESIDENT;
	model->account.uses[kind == CH_REGION_SHARED ? CH_USE_FILES : CH_USE_OTHER] = extent;
	model->account.shared = kind == CH_REGION_SHARED ? extent : (struct ch_extent){0};
	CH_PUSH(&model->account.regions,
	        (struct ch_region){.kind = kind,
	                           .label = ch_names_add(&model->names, "a mapping"),
	                           .count = 1,
	                           .extent = extent});
	return model;
}

// The same as the slab of a pool.
static struct ch_snapshot *with_pool(enum ch_region_kind kind, uint64_t objects, uint64_t touched)
{
	struct ch_snapshot *model = with_mapping(kind, touched);
	struct ch_region *region = model->account.regions.items;
	region->is_pool = true;
	region->label = ch_names_add(&model->names, "zone");
	uint64_t slack = region->extent.bytes - objects * OBJECT;
	struct ch_row slab = {.owner = model_owner(model, "g_zone"),
	                      .pool = region->label,
	                      .tally = {1, slack},
	                      .waste = slack};
	struct ch_row users = {.owner = model_owner(model, "g_users"),
	                       .pool = region->label,
	                       .tally.bytes = objects * OBJECT,
	                       .objects = objects};
	CH_PUSH(&model->outside_rows, slab);
	CH_PUSH(&model->outside_rows, users);
	return model;
}

static struct ch_diff *compare(const struct ch_snapshot *before, const struct ch_snapshot *after)
{
	return ch_diff_create((const struct ch_snapshot *[]){before, after}, 2, CH_KEY_OWNER);
}

Test(diff_pools, a_pool_in_shared_memory_is_named_once_by_the_owner_of_its_objects)
{
	CH_AUTO(ch_snapshot) *before = with_pool(CH_REGION_SHARED, MIB / OBJECT, MIB);
	CH_AUTO(ch_snapshot) *after = with_pool(CH_REGION_SHARED, 9 * MIB / OBJECT, 9 * MIB);
	CH_AUTO(ch_diff) *diff = compare(before, after);
	cr_assert_eq(diff->suspects.count, 1);
	cr_assert_str_eq(diff->suspects.items[0].name, "g_users");
	cr_assert_eq(diff->suspects.items[0].kind, CH_SUSPECT_SHARED);
	cr_assert(diff->growth == 8 * MIB && diff->outside == 8 * MIB);
}

Test(diff_pools, slack_that_grows_alone_is_blamed_on_the_pool)
{
	CH_AUTO(ch_snapshot) *before = with_pool(CH_REGION_ANONYMOUS, 1000, MIB);
	CH_AUTO(ch_snapshot) *after = with_pool(CH_REGION_ANONYMOUS, 1000, MIB);
	struct ch_row *slabs = after->outside_rows.items;
	ch_tally_add(&slabs->tally, (struct ch_tally){1, 64 * MIB});
	slabs->waste += 64 * MIB;
	CH_AUTO(ch_diff) *untouched = compare(before, after);
	cr_assert_eq(untouched->suspects.count, 0);
	after->account.regions.items[0].extent.used += 20 * MIB;
	CH_AUTO(ch_diff) *diff = compare(before, after);
	cr_assert_eq(diff->suspects.count, 1);
	cr_assert_str_eq(diff->suspects.items[0].name, "g_zone");
	cr_assert(diff->suspects.items[0].kind == CH_SUSPECT_POOL && diff->growth == 20 * MIB);
}

Test(diff_pools, a_pool_that_one_input_could_not_read_is_no_growth)
{
	CH_AUTO(ch_snapshot) *damaged = with_mapping(CH_REGION_ANONYMOUS, 9 * MIB);
	ch_warn(&damaged->warnings, CH_WARNING_DAMAGED_POOL, "a list has a cycle");
	CH_AUTO(ch_snapshot) *sound = with_pool(CH_REGION_ANONYMOUS, 9 * MIB / OBJECT, 9 * MIB);
	CH_AUTO(ch_diff) *forward = compare(damaged, sound);
	CH_AUTO(ch_diff) *backward = compare(sound, damaged);
	cr_assert(!forward->suspects.count && !backward->suspects.count);
	cr_assert(ch_warnings_have(&forward->warnings, CH_WARNING_DIFFERENT_POOLS));
}
