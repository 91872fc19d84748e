#include "src/query/glob.h"
#include "src/query/groups.h"
#include "src/query/leaks.h"
#include "src/query/measures.h"
#include "src/query/threads.h"
#include "src/query/tree.h"
#include "tests/unit/model.h"

#include <inttypes.h>

Test(reports, globs)
{
	static const char *const matching[][2] = {
	    {"char[]", "char[]"},
	    {"order*[]", "order *[]"},
	    {"std::map<int,Job>*", "std::map<int, Job> node"},
	    {"g -> Job.*", "g → Job.name"},
	    {"caf?", "café"},
	    {"*a*b", "aXbXab"},
	    {"Job \\*", "Job *"},
	    {"*", ""},
	    {"struct order", "order"},
	    {"enum class Colour[]", "Colour[]"},
	    {"std::map<enum Key, union  Cell>*", "std::map<Key, Cell> node"},
	    {"struct *_ctx", "ssl_ctx"},
	    {"<anonymous struct>", "<anonymous struct>"},
	};
	for (size_t i = 0; i < CH_LENGTH(matching); i++)
		cr_assert(ch_glob_match(matching[i][0], matching[i][1]), "%s", matching[i][0]);
	static const char *const differing[][2] = {
	    {"[ab]", "a"},
	    {"Job", "Jobs"},
	    {"unsignedint", "unsigned int"},
	    {"Job\\*", "Jobs"},
	    {"?", ""},
	    {"a\\", "a"},
	    {"struct *", "order"},
	    {"substruct order", "suborder"},
	};
	for (size_t i = 0; i < CH_LENGTH(differing); i++)
		cr_assert_not(ch_glob_match(differing[i][0], differing[i][1]), "%s", differing[i][0]);
}

static struct ch_snapshot *shop(void)
{
	struct ch_snapshot *model = model_create();
	model_add(model, "orders", "order *[]", 1, 1000)->waste = 200;
	model_add(model, "orders/[]", "order", 10, 50);
	model_add(model, "orders/[]/order.note", "char[]", 10, 20);
	model_add(model, "orders/[]/order.items", "order_item[]", 10, 10);
	model_add(model, "app/.title", "char[]", 1, 300);
	model_add(model, "app/.context", NULL, 1, 7)->waste = 1;
	return model;
}

static uint64_t filtered_bytes(const struct ch_snapshot *model, struct ch_filter filter)
{
	CH_AUTO_FREE bool *chosen = ch_filter_rows(model, filter);
	uint64_t bytes = 0;
	for (size_t i = 0; i < model->rows.count; i++)
		bytes += chosen[i] ? model->rows.items[i].tally.bytes : 0;
	return bytes;
}

Test(reports, a_budget_counts_what_a_search_of_every_row_finds)
{
	static const char *const globs[] = {"*",
	                                    "?",
	                                    "order",
	                                    "order*",
	                                    "order *[]",
	                                    "order*[]",
	                                    "struct order *[]",
	                                    "order \\*[]",
	                                    "orders",
	                                    "orders[]",
	                                    "[]",
	                                    "*.*",
	                                    "orders[] -> order.note",
	                                    "order.?ote",
	                                    "ap",
	                                    "app",
	                                    "app.title",
	                                    ".title",
	                                    "char[]",
	                                    "zebra"};
	CH_AUTO(ch_snapshot) *model = shop();
	CH_AUTO(ch_measures) *measures = ch_measures_create(model, NULL);
	for (size_t i = 0; i < CH_LENGTH(globs); i++) {
		cr_assert_eq(ch_measure_type(measures, globs[i]).live,
		             filtered_bytes(model, (struct ch_filter){.type = globs[i]}), "type %s",
		             globs[i]);
		cr_assert_eq(ch_measure_owner(measures, globs[i]).live,
		             filtered_bytes(model, (struct ch_filter){.owner = globs[i]}), "owner %s",
		             globs[i]);
	}
}

static void describe(const struct ch_tree_node *node, struct ch_text *text)
{
	ch_text_format(text, "%s=%" PRIu64, node->label, node->sums->total.bytes);
	CH_FOR_EACH (child, &node->children) {
		ch_text_add(text, child == node->children.items ? "(" : " ");
		describe(*child, text);
	}
	ch_text_add(text, node->children.count ? ")" : "");
}

static void assert_tree(bool inverted, struct ch_filter filter, const char *expected)
{
	CH_AUTO(ch_snapshot) *model = shop();
	CH_AUTO(ch_tree) *tree = inverted
	                             ? ch_tree_invert(model, filter)
	                             : ch_tree_create((const struct ch_snapshot *[]){model}, 1, filter);
	CH_AUTO_TEXT text = {0};
	describe(tree->nodes.items[0], &text);
	cr_assert_str_eq(ch_text_string(&text), expected);
}

Test(reports, a_tree_adds_up)
{
	assert_tree(false, (struct ch_filter){0},
	            "=2107(orders=1800([]=800(order.note=200 order.items=100)) app=307(.title=300 "
	            ".context=7))");
}

Test(reports, filters_choose_by_type_label_or_path)
{
	assert_tree(false, (struct ch_filter){.type = "order *[]"}, "=1000(orders=1000)");
	assert_tree(false, (struct ch_filter){.type = "?"}, "=7(app=7(.context=7))");
	assert_tree(false, (struct ch_filter){.owner = "order.note"},
	            "=200(orders=200([]=200(order.note=200)))");
	assert_tree(false, (struct ch_filter){.any = "app"}, "=307(app=307(.title=300 .context=7))");
	assert_tree(false, (struct ch_filter){.any = "nothing"}, "=0");
}

Test(reports, upside_down_a_type_leads_to_its_holders)
{
	assert_tree(true, (struct ch_filter){.type = "char[]"},
	            "=500(char[]=500(app.title=300 order.note=200(orders[]=200)))");
}

Test(reports, groups_rank_by_bytes_or_waste)
{
	CH_AUTO(ch_snapshot) *model = shop();
	CH_AUTO(ch_groups) *types = ch_groups_create(model, CH_KEY_TYPE);
	cr_assert_eq(types->list.count, 5);
	cr_assert_str_eq(types->list.items[1].name, "char[]");
	cr_assert(types->list.items[1].tally.count == 11 && types->list.items[1].tally.bytes == 500);
	cr_assert_str_eq(types->list.items[4].name, "?");

	CH_AUTO(ch_groups) *owners = ch_groups_create(model, CH_KEY_OWNER);
	ch_groups_rank_by_waste(owners);
	cr_assert_eq(owners->list.count, 2);
	cr_assert_str_eq(owners->list.items[1].name, "app.context");

	CH_AUTO(ch_groups) *roots = ch_groups_of_roots(model);
	cr_assert(roots->list.count == 2 && roots->list.items[0].tally.bytes == 1800);
}

Test(reports, threads_are_named_by_what_they_run)
{
	CH_AUTO(ch_snapshot) *model = model_create();
	model->pid = 100;
	static const uint32_t ids[] = {5, 100, 101};
	static const char *const frames[] = {"pause", "worker", "std::thread::_State_impl<F>::_M_run",
	                                     "start_thread", ""};
	for (size_t i = 0; i < CH_LENGTH(ids); i++) {
		struct ch_snapshot_thread thread = {.id = ids[i]};
		for (size_t j = 0; j < CH_LENGTH(frames); j++)
			CH_PUSH(&thread.frames,
			        (struct ch_snapshot_frame){.function = ch_names_add(&model->names, frames[j])});
		CH_PUSH(&model->threads, thread);
	}
	struct ch_arena arena = {0};
	const char **names = ch_thread_names(model, &arena);
	cr_assert_str_eq(names[0], "worker #2");
	cr_assert_str_eq(names[1], "main");
	cr_assert_str_eq(names[2], "worker");
	ch_arena_release(&arena);
}

static struct ch_snapshot *leaky(void)
{
	struct ch_snapshot *model = shop();
	struct ch_row *jobs = model_add(model, "(leaked)/Job", "Job", 2, 40);
	jobs->state = CH_STATE_LEAKED;
	jobs->samples[0] = 0x10;
	model_add(model, "(leaked)/Job/Job.name", "char[]", 2, 100)->state = CH_STATE_LEAKED_INDIRECT;
	model_add(model, "(leaked)/48-byte block", NULL, 1, 48)->state = CH_STATE_LEAKED;
	return model;
}

Test(reports, leaks_keep_direct_apart_from_indirect)
{
	CH_AUTO(ch_snapshot) *model = leaky();
	CH_AUTO(ch_leaks) *leaks = ch_leaks_create(model, &(ch_suppressions){0});
	cr_assert(leaks->groups.count == 2 && leaks->direct.bytes == 128 &&
	          leaks->indirect.bytes == 200);
	const struct ch_leak *jobs = leaks->groups.items;
	cr_assert(jobs->direct.count == 2 && jobs->total.bytes == 280 && jobs->samples[0] == 0x10);
	cr_assert_str_eq(jobs->holds.items[0].type, "char[]");

	model->complete = false;
	CH_AUTO(ch_leaks) *withheld = ch_leaks_create(model, &(ch_suppressions){0});
	cr_assert_eq(withheld->groups.count, 0);
}

Test(reports, a_suppressed_group_takes_what_it_holds_with_it)
{
	static const struct {
		const char *pattern;
		uint64_t suppressed;
	} cases[] = {{"Job", 280},         {"struct Job", 280}, {"char[]", 200},
	             {"*-byte block", 48}, {"order", 0},        {"*", 328}};
	CH_AUTO(ch_snapshot) *model = leaky();
	for (size_t i = 0; i < CH_LENGTH(cases); i++) {
		struct ch_suppression suppression = {.pattern = (char *)cases[i].pattern};
		CH_AUTO(ch_leaks) *leaks = ch_leaks_create(model, &(ch_suppressions){&suppression, 1, 1});
		cr_assert_eq(leaks->suppressed.bytes, cases[i].suppressed, "%s", cases[i].pattern);
		cr_assert_eq(leaks->total.bytes, 328 - cases[i].suppressed);
		cr_assert_eq(suppression.is_used, cases[i].suppressed > 0);
	}
}
