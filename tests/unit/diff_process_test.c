// Suspects outside the heap, confidence, cited lines and shortened names, on made-up snapshots.
#include "src/query/gates.h"
#include "src/render/shorten.h"
#include "tests/unit/model.h"

#include <string.h>

#define MIB (UINT64_C(1) << 20)

static struct ch_snapshot *models[2];
static struct ch_diff *diff;

static void create_models(void)
{
	for (size_t i = 0; i < CH_LENGTH(models); i++) {
		models[i] = model_create();
		models[i]->owners.items[0].confidence = CH_CONFIDENCE_DECLARED;
		models[i]->account.is_known = true;
		models[i]->account.used_basis = CH_USED_NOT_ZERO;
	}
}

static void destroy_models(void)
{
	ch_diff_destroy(diff);
	for (size_t i = 0; i < CH_LENGTH(models); i++)
		ch_snapshot_destroy(models[i]);
}

TestSuite(growth, .init = create_models, .fini = destroy_models);

// The prime suspect, or NULL.
static const struct ch_suspect *compare(void)
{
	ch_diff_destroy(diff);
	diff = ch_diff_create((const struct ch_snapshot *const *)models, 2, CH_KEY_OWNER);
	return diff->suspects.count ? diff->suspects.items : NULL;
}

static void add_region(size_t input, enum ch_region_kind kind, const char *label, uint64_t count,
                       struct ch_extent extent)
{
	struct ch_account *account = &models[input]->account;
	CH_PUSH(&account->regions,
	        (struct ch_region){.kind = kind,
	                           .label = ch_names_add(&models[input]->names, label),
	                           .count = count,
	                           .extent = extent});
	ch_extent_add(&account->uses[kind == CH_REGION_STACKS ? CH_USE_STACKS : CH_USE_OTHER], extent);
}

// In the newer input.
static struct ch_owner *declare(const char *path, const char *type, const char *file, uint32_t line)
{
	struct ch_snapshot *model = models[1];
	uint32_t index = model_owner(model, path);
	struct ch_owner *owner = &model->owners.items[index];
	owner->declared_type = ch_names_add(&model->names, type);
	owner->file = ch_names_add(&model->names, file);
	owner->line = line;
	owner->confidence = CH_CONFIDENCE_DECLARED;
	return owner;
}

Test(growth, one_new_stack_does_not_outweigh_the_heap)
{
	add_region(1, CH_REGION_STACKS, "running", 1, (struct ch_extent){8 * MIB, 8 * MIB, 8192});
	model_add(models[1], "g", "Job", 1000, 64);
	cr_assert_str_eq(compare()->name, "g");
	cr_assert_eq(diff->suspects.count, 1);
}

Test(growth, address_space_alone_is_named_after_what_is_used)
{
	add_region(1, CH_REGION_ANONYMOUS, "reserve", 1, (struct ch_extent){900 * MIB, 0, 0});
	model_add(models[1], "g", "Job", 100000, 64);
	cr_assert_str_eq(compare()->name, "g");
	cr_assert_eq(diff->suspects.count, 2);
	cr_assert_eq(diff->suspects.items[1].delta.bytes, 900 * MIB);
}

Test(growth, mappings_that_changed_their_label_did_not_grow)
{
	add_region(0, CH_REGION_STACKS, "running", 50, (struct ch_extent){400 * MIB, 0, 9 * MIB});
	add_region(1, CH_REGION_STACKS, "running", 20, (struct ch_extent){160 * MIB, 0, 4 * MIB});
	add_region(1, CH_REGION_STACKS, "ended", 30, (struct ch_extent){240 * MIB, 0, 5 * MIB});
	cr_assert_null(compare());
}

Test(growth, many_small_groups_of_mappings_count_together)
{
	for (int i = 0; i < 100; i++) {
		CH_AUTO_FREE char *label = ch_format("kind %d", i);
		add_region(1, CH_REGION_ANONYMOUS, label, 1, (struct ch_extent){8192, 8192, 8192});
	}
	cr_assert_str_eq(compare()->name, "anonymous mappings");
	cr_assert_eq(diff->suspects.items[0].delta.count, 100);
}

Test(growth, blocks_that_were_freed_in_place_are_no_growth)
{
	model_add(models[0], "g", "Job", 10, MIB);
	models[0]->account.uses[CH_USE_LIVE].used = 10 * MIB;
	models[1]->account.uses[CH_USE_FREE].used = 10 * MIB;
	cr_assert_null(compare());
	models[1]->account.uses[CH_USE_FREE].used = 40 * MIB;
	cr_assert_eq(compare()->weight, 30 * MIB);
}

Test(growth, different_measures_of_use_warn_and_pass_no_gate)
{
	models[1]->account.used_basis = CH_USED_RESIDENT;
	compare();
	cr_assert(ch_warnings_have(&diff->warnings, CH_WARNING_DIFFERENT_USED));
	struct ch_limit limit = {.is_set = true, .bytes = MIB};
	cr_assert_not_null(ch_judge_used(limit, models[0], models[1]).lack);
	models[1]->account.uses[CH_USE_OTHER].used = 2 * MIB;
	cr_assert_eq(ch_judge_used(limit, models[0], models[1]).bytes, 2 * MIB);
}

Test(growth, a_path_that_ends_at_a_void_pointer_stops_short)
{
	declare("g", "server", "main.c", 1);
	declare("g/.data", "void *", "list.h", 2);
	model_add(models[1], "g/.data", NULL, 1000, 64);
	cr_assert_eq(compare()->reason, CH_REASON_VOID_POINTER);
	cr_assert_str_eq(compare()->grew.items[0].name, "untyped blocks");
	declare("g/.data", "void *", "list.h", 2)->library = ch_names_add(&models[1]->names, "libz.so");
	cr_assert_eq(compare()->reason, CH_REASON_NONE);
	cr_assert_str_eq(compare()->library, "libz.so");
}

Test(growth, weak_owners_make_a_guess)
{
	model_add(models[1], "g", "Job", 1000, 64);
	struct ch_owner *owner = declare("g", "Job *", "main.c", 1);
	cr_assert_eq(compare()->confidence, CH_CONFIDENCE_DECLARED);
	owner->confidence = CH_CONFIDENCE_GUESS;
	owner->doubt = CH_DOUBT_TIE;
	cr_assert_eq(compare()->reason, CH_REASON_TIE);
	model_add(models[1], "(stale pointer)", "Job", 2000, 64);
	cr_assert_eq(compare()->reason, CH_REASON_STALE_WORD);
	model_add(models[1], "stack", "Job", 3000, 64);
	cr_assert_eq(compare()->reason, CH_REASON_STACK_WORD);
}

Test(growth, the_cited_line_is_not_in_a_library_or_a_generic_container)
{
	declare("g", "server", "main.c", 1);
	declare("g/.jobs", "list *", "server.h", 2);
	declare("g/.jobs/list.head", "node *", "list.h", 3);
	declare("g/.jobs/list.head/node.value", "void *", "list.h", 4);
	model_add(models[1], "g/.jobs/list.head/node.value", NULL, 1000, 64);
	cr_assert_eq(compare()->source.line, 4);
	declare("other/list.head", "node *", "list.h", 3);
	model_add(models[1], "other/list.head", NULL, 1, 64);
	cr_assert_eq(compare()->source.line, 2);
	declare("g/.jobs", "list *", "/usr/include/jobs.h", 2);
	cr_assert_eq(compare()->source.line, 1);
	cr_assert_eq(compare()->declaration.line, 4);
}

static void assert_shortened(const char *text, size_t width, const char *expected)
{
	CH_AUTO_FREE char *shortened = ch_shorten(text, width);
	cr_assert_str_eq(shortened, expected);
}

Test(shorten, template_arguments_go_from_the_inside)
{
	const char *type = "map<int, vector<pair<long, long>>> node";
	assert_shortened(type, 39, type);
	assert_shortened(type, 38, "map<int, vector<pair<…>>> node");
	assert_shortened(type, 25, "map<int, vector<…>> node");
	assert_shortened(type, 11, "map<…> node");
	assert_shortened("operator<(a → b → c)", 10, "ope…b → c)");
}
