#include "src/query/diff.h"

#include "tests/unit/model.h"

#include <inttypes.h>

enum {
	MOST_INPUTS = 4
};

// The blocks of one owner in each input. A list ends with one that has no path.
struct history {
	const char *path;
	uint64_t size, counts[MOST_INPUTS];
};

// `expected` lists the suspects as "name +blocks", joined by "; ".
static void assert_suspects_of(struct ch_snapshot **models, size_t count, const char *expected)
{
	for (enum ch_key key = 0; key < CH_KEY_SITE; key++) {
		CH_AUTO(ch_diff) *diff =
		    ch_diff_create((const struct ch_snapshot *const *)models, count, key);
		CH_AUTO_TEXT found = {0};
		CH_FOR_EACH (suspect, &diff->suspects)
			ch_text_format(&found, "%s%s %+" PRId64, found.length ? "; " : "", suspect->node->path,
			               suspect->delta.count);
		cr_assert_str_eq(ch_text_string(&found), expected);
		struct ch_delta rest = diff->live.delta;
		CH_FOR_EACH (row, &diff->rows) {
			rest.count -= row->delta.count;
			rest.bytes -= row->delta.bytes;
		}
		cr_assert(!rest.count && !rest.bytes, "rows by %s do not add up", ch_key_names[key]);
	}
	for (size_t i = 0; i < count; i++)
		ch_snapshot_destroy(models[i]);
}

static void assert_suspects(size_t count, const char *expected, const struct history *histories)
{
	struct ch_snapshot *models[MOST_INPUTS];
	for (size_t i = 0; i < count; i++) {
		models[i] = model_create();
		// Owners are numbered differently in each input.
		model_owner(models[i], i % 2 ? "a/b" : "c");
		for (const struct history *history = histories; history->path; history++) {
			if (history->counts[i])
				model_add(models[i], history->path, NULL, history->counts[i], history->size);
		}
	}
	assert_suspects_of(models, count, expected);
}

#define ASSERT_SUSPECTS(count, expected, ...)                                                      \
	assert_suspects(count, expected, (struct history[]){__VA_ARGS__, {0}})

Test(suspects, elements_are_their_containers_fault)
{
	ASSERT_SUSPECTS(2, "list +4663", {"list", 524288, {1, 1}}, {"list/[]", 1000, {10509, 15172}},
	                {"other", 32, {5, 6}});
}

Test(suspects, more_elements_blame_the_container)
{
	ASSERT_SUSPECTS(2, "g +200", {"g", 64, {100, 200}}, {"g/Session.buffer", 65536, {100, 200}});
	ASSERT_SUSPECTS(2, "g +200", {"g", 4096, {1, 1}}, {"g/[]", 64, {100, 200}},
	                {"g/[]/Session.buffer", 65536, {100, 200}});
	ASSERT_SUSPECTS(2, "g +200", {"g", 64, {0, 100}}, {"g/Session.buffer", 65536, {0, 100}});
}

Test(suspects, bigger_elements_blame_the_member)
{
	ASSERT_SUSPECTS(2, "g → Session.queue +900", {"g", 64, {100, 100}},
	                {"g/Session.queue", 512, {100, 1000}});
	ASSERT_SUSPECTS(2, "g → Session.queue +900", {"g", 64, {100, 110}},
	                {"g/Session.queue", 512, {100, 1000}});
}

Test(suspects, a_reserved_vector_shows_its_growth_by_its_waste)
{
	struct ch_snapshot *models[] = {model_create(), model_create()};
	for (size_t i = 0; i < 2; i++) {
		model_add(models[i], "g", NULL, 1, 10000)->waste = i ? 8000 : 9000;
		model_add(models[i], "g/Session.buffer", NULL, i ? 20 : 10, 65536);
	}
	assert_suspects_of(models, 2, "g +10");
}

Test(suspects, split_growth_names_each_big_member)
{
	ASSERT_SUSPECTS(2, "app.cache +600; app.log +400", {"app/.cache", 100, {1, 601}},
	                {"app/.log", 100, {1, 401}}, {"app/.name", 100, {1, 2}});
}

Test(suspects, thinly_spread_growth_blames_the_whole)
{
	ASSERT_SUSPECTS(2, "app +6", {"app/.a", 8, {1, 2}}, {"app/.b", 8, {1, 2}},
	                {"app/.c", 8, {1, 2}}, {"app/.d", 8, {1, 2}}, {"app/.e", 8, {1, 2}},
	                {"app/.f", 8, {1, 2}});
}

Test(suspects, groups_are_looked_into)
{
	ASSERT_SUSPECTS(2, "stack → main()::jobs +95", {"stack", 64, {1, 10}},
	                {"stack/main()::jobs", 64, {5, 100}});
	ASSERT_SUSPECTS(2, "(leaked) → Job +20", {"(leaked)/Job", 32, {1, 11}},
	                {"(leaked)/Job/Job.text", 999, {1, 11}});
	ASSERT_SUSPECTS(2, "(anonymous memory) +9", {"(anonymous memory)/[]", 32, {1, 10}});
}

Test(suspects, bare_stack_words_are_named)
{
	ASSERT_SUSPECTS(2, "stack +104", {"stack", 64, {1, 100}}, {"stack/main()::jobs", 64, {5, 10}});
	ASSERT_SUSPECTS(2, "stack +99", {"stack", 64, {1, 100}}, {"g", 32, {1, 2}});
}

Test(suspects, leaks_of_many_sizes_count_together)
{
	struct ch_snapshot *models[] = {model_create(), model_create()};
	for (int size = 1000; size < 1020; size++) {
		CH_AUTO_FREE char *path = ch_format("(leaked)/%d-byte block", size);
		model_add(models[1], path, NULL, 1, size);
	}
	model_add(models[1], "g", NULL, 1, 3000);
	assert_suspects_of(models, 2, "(leaked) +20; g +1");
}

Test(suspects, a_table_without_a_symbol_counts_as_one)
{
	struct ch_snapshot *models[] = {model_create(), model_create()};
	// The first word is another variable, and the last lies far off.
	for (size_t i = 0; i < 2; i++) {
		for (int word = 0; word < 42; word++) {
			CH_AUTO_FREE char *path = ch_format("prog+%#x", 0x4000 + (word < 41 ? 8 : 80) * word);
			uint32_t owner =
			    model_add(models[i], path, NULL, 1 + i * (word % 41 ? 1 : 20), 64)->owner;
			models[i]->owners.items[owner].kind = CH_OWNER_MEMORY;
		}
	}
	assert_suspects_of(models, 2, "prog+0x4008..0x4140 +40; prog+0x4000 +20; prog+0x4cd0 +20");
}

Test(suspects, a_member_with_most_of_the_growth_stands_out_from_noise)
{
	ASSERT_SUSPECTS(2, "app.cache +70", {"app/.cache", 8, {1, 71}}, {"app/.a", 8, {1, 8}},
	                {"app/.b", 8, {1, 8}}, {"app/.c", 8, {1, 8}}, {"app/.d", 8, {1, 8}});
}

Test(suspects, the_larger_factor_is_to_blame)
{
	ASSERT_SUSPECTS(2, "g → User.queue +15000", {"g", 64, {3, 6}},
	                {"g/User.queue", 64, {3000, 18000}});
	ASSERT_SUSPECTS(2, "g +6003", {"g", 64, {3, 6}}, {"g/User.queue", 64, {3000, 9000}});
}

Test(suspects, vectors_in_a_map_are_its_elements)
{
	struct ch_snapshot *models[] = {model_create(), model_create()};
	for (size_t i = 0; i < 2; i++) {
		model_add(models[i], "g", NULL, 5, 88);
		model_add(models[i], "g/[]", NULL, 5, 4000 << i);
		model_add(models[i], "g/Order.text", NULL, 500 << i, 2000);
	}
	assert_suspects_of(models, 2, "g +500");
}

Test(suspects, a_singleton_that_was_made_is_looked_into)
{
	struct ch_snapshot *models[] = {model_create(), model_create()};
	uint32_t owner = model_add(models[1], "g", "App", 1, 88)->owner;
	models[1]->owners.items[owner].declared_type = ch_names_add(&models[1]->names, "App *");
	model_add(models[1], "g/App.cache", NULL, 500, 64);
	assert_suspects_of(models, 2, "g → App.cache +500");
}

static void assert_tree_suspects(const char *type, uint64_t size, uint64_t nodes,
                                 const char *expected)
{
	struct ch_snapshot *models[] = {model_create(), model_create()};
	for (size_t i = 0; i < 2; i++) {
		model_add(models[i], "g", "Dir", 1, size);
		model_add(models[i], "g/Dir.below", type, i ? nodes : 100, size);
		model_add(models[i], "g/Dir.name", NULL, i ? 300 : 100, 1000);
	}
	assert_suspects_of(models, 2, expected);
}

Test(suspects, more_nodes_blame_the_tree)
{
	assert_tree_suspects("Dir", 500, 300, "g +400");
	assert_tree_suspects("Dir", 16, 300, "g +400");
	assert_tree_suspects("std::map<int, Dir> node", 500, 300, "g +400");
	assert_tree_suspects("Dir", 500, 101, "g → Dir.name +200");
	assert_tree_suspects("std::map<int, SubDir> node", 500, 300,
	                     "g → Dir.name +200; g → Dir.below +200");
}

Test(suspects, a_buffer_that_fills_is_steady)
{
	static const uint64_t capacities[][4] = {{8000, 8000, 16000, 16000},
	                                         {4000, 8000, 16000, 16000}};
	// Only of the first is it known how much is used.
	for (size_t kind = 0; kind < 2; kind++) {
		struct ch_snapshot *models[4];
		for (size_t i = 0; i < 4; i++) {
			models[i] = model_create();
			model_add(models[i], "ticks", NULL, i + 1, 24);
			model_add(models[i], "samples", NULL, 1, capacities[kind][i])->waste =
			    kind ? 0 : capacities[kind][i] - 4000 * (i + 1);
		}
		assert_suspects_of(models, 4, "samples +0");
	}
}

Test(suspects, what_shrank_hides_nothing)
{
	ASSERT_SUSPECTS(2, "app.done +501", {"app/.todo", 64, {1000, 0}}, {"app/.done", 128, {0, 501}});
	ASSERT_SUSPECTS(3, "app.done +50", {"app/.todo", 64, {1000, 500, 0}},
	                {"app/.done", 64, {0, 25, 50}});
	ASSERT_SUSPECTS(2, "(leaked) → Job +50", {"todo", 64, {1000, 0}},
	                {"(leaked)/Job", 128, {0, 50}});
	ASSERT_SUSPECTS(2, "", {"g", 64, {10, 5}});
}

Test(suspects, a_heap_that_did_not_grow_has_none)
{
	ASSERT_SUSPECTS(2, "", {"app/.todo", 64, {1000, 0}}, {"app/.done", 64, {0, 50}});
	ASSERT_SUSPECTS(2, "", {"app/.todo", 64, {1000, 0}}, {"app/.done", 128, {0, 50}});
}

Test(suspects, what_moved_is_matched_with_the_gain_of_its_own_size)
{
	ASSERT_SUSPECTS(2, "log +500", {"db", 64, {5000, 0}}, {"worker", 64, {0, 5000}},
	                {"log", 64, {0, 500}});
	ASSERT_SUSPECTS(2, "log +5000", {"db", 64, {500, 0}}, {"worker", 64, {0, 510}},
	                {"log", 64, {0, 5000}});
	ASSERT_SUSPECTS(2, "done +400", {"todo", 64, {1000, 400}}, {"done", 64, {0, 1000}});
	ASSERT_SUSPECTS(3, "log +20", {"todo", 64, {900, 500, 100}}, {"done", 64, {0, 400, 800}},
	                {"log", 64, {0, 10, 20}});
}

Test(suspects, steady_growth_beats_a_jump_and_noise_is_left_out)
{
	ASSERT_SUSPECTS(4, "leak +30; cache +5000", {"leak", 64, {10, 20, 30, 40}},
	                {"cache", 64, {0, 5000, 5000, 5000}}, {"pool", 64, {100, 9000, 50, 8000}});
	ASSERT_SUSPECTS(4, "app.leak +30; app.cache +5000", {"app/.leak", 64, {10, 20, 30, 40}},
	                {"app/.cache", 64, {0, 5000, 5000, 5000}});
}

Test(diff, trends)
{
	static const struct {
		uint64_t bytes[5];
		enum ch_trend trend;
	} cases[] = {
	    {{1, 2, 3, 4, 5}, CH_TREND_STEADY}, {{10, 20, 19, 30, 40}, CH_TREND_STEADY},
	    {{1, 1, 9, 9, 9}, CH_TREND_STEP},   {{1, 900, 901, 902, 903}, CH_TREND_STEP},
	    {{5, 9, 4, 9, 6}, CH_TREND_NOISE},  {{9, 8, 8, 2, 1}, CH_TREND_SHRINKING},
	    {{3, 3, 3, 3, 3}, CH_TREND_FLAT},
	};
	for (size_t i = 0; i < CH_LENGTH(cases); i++)
		cr_assert_eq(ch_trend_of(cases[i].bytes, 5), cases[i].trend, "case %zu", i);
}

Test(diff, no_heap_is_not_an_empty_heap)
{
	CH_AUTO(ch_snapshot) *empty = ch_snapshot_create();
	CH_AUTO(ch_snapshot) *full = model_create();
	model_add(full, "g", NULL, 10, 16);
	CH_AUTO(ch_diff) *diff =
	    ch_diff_create((const struct ch_snapshot *[]){empty, full}, 2, CH_KEY_OWNER);
	cr_assert(!diff->has_heap && !diff->complete && !diff->rows.count && !diff->suspects.count);
}

static struct ch_snapshot *program(const char *path, const char *build_id,
                                   enum ch_debug_status debug)
{
	struct ch_snapshot *model = model_create();
	model->program = ch_names_add(&model->names, path);
	CH_PUSH(&model->modules,
	        (struct ch_snapshot_module){.path = model->program,
	                                    .build_id = ch_names_add(&model->names, build_id),
	                                    .debug = debug});
	return model;
}

static void assert_warning(struct ch_snapshot *other, const char *code)
{
	CH_AUTO(ch_snapshot) *server = program("/v1/server", "aa", CH_DEBUG_DWARF);
	CH_AUTO(ch_diff) *diff =
	    ch_diff_create((const struct ch_snapshot *[]){server, other}, 2, CH_KEY_OWNER);
	cr_assert(code ? diff->warnings.count == 1 && ch_warnings_have(&diff->warnings, code)
	               : !diff->warnings.count);
	ch_snapshot_destroy(other);
}

Test(diff, doubtful_comparisons_are_warned_of)
{
	assert_warning(program("/v2/server", "bb", CH_DEBUG_DWARF), NULL);
	assert_warning(program("/v1/renamed", "aa", CH_DEBUG_DWARF), NULL);
	assert_warning(program("/v1/client", "bb", CH_DEBUG_DWARF), CH_WARNING_DIFFERENT_PROGRAMS);
	assert_warning(program("/v1/server", "aa", CH_DEBUG_MISSING), CH_WARNING_DIFFERENT_NAMES);
}

Test(suspects, growth_under_several_offsets_is_that_of_the_offset_above)
{
	for (uint64_t more = 0; more <= 1000; more += 1000) {
		struct ch_snapshot *models[] = {model_create(), model_create()};
		for (uint64_t i = 0; i < 2; i++) {
			models[i]->owners.items[0].confidence = CH_CONFIDENCE_DECLARED;
			model_add(models[i], "db/+0x90/+0x8", NULL, 100 + i * more, 200);
			model_add(models[i], "db/+0x90/+0x10", NULL, 100 + i * 7000, 200);
		}
		assert_suspects_of(models, 2, more ? "db → +0x90 +8000" : "db → +0x90 → +0x10 +7000");
	}
}

Test(suspects, offsets_are_left_out_beside_a_release_that_had_none)
{
	struct ch_snapshot *models[] = {model_create(), model_create()};
	models[1]->owners.items[0].confidence = CH_CONFIDENCE_DECLARED;
	model_add(models[0], "db", NULL, 3000, 100);
	model_add(models[1], "db/+0x8", NULL, 2000, 50);
	model_add(models[1], "db/+0x10", NULL, 1000, 200);
	model_add(models[0], "clients", NULL, 10, 100);
	model_add(models[1], "clients/+0xa0", NULL, 5010, 100);
	assert_suspects_of(models, 2, "clients +5000");
}

Test(suspects, a_path_that_a_newer_release_renamed_is_no_growth)
{
	for (uint64_t more = 0; more <= 7; more += 7) {
		struct ch_snapshot *models[] = {model_create(), model_create()};
		models[1]->owners.items[0].confidence = CH_CONFIDENCE_DECLARED;
		model_add(models[0], "sentinel/Timer.next", "Timer", 5000, 64);
		model_add(models[1], "timers", "Timer", 4000, 64);
		model_add(models[1], "idle", "Timer", 1000, 64);
		model_add(models[0], "lock", NULL, 300, 4096);
		model_add(models[1], "log", "Entry", 300, 4096);
		model_add(models[0], "(leaked)/24-byte block", NULL, 100, 24);
		model_add(models[0], "(leaked)/88-byte block", NULL, 50, 88);
		model_add(models[1], "(leaked)/Doc", "char[]", 100, 28);
		model_add(models[1], "(leaked)/Doc", "Doc", 50, 80);
		model_add(models[0], "users", "User", 10, 32);
		model_add(models[1], "users", "User", 10 + more, 32);
		assert_suspects_of(models, 2, more ? "users +7" : "");
	}
}
