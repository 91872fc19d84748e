#include "src/query/diff.h"

#include "src/query/doubts.h"
#include "src/query/free_suspect.h"
#include "src/query/mapping_suspects.h"
#include "src/query/pool_suspects.h"
#include "src/query/pool_views.h"
#include "src/query/renamed_paths.h"
#include "src/query/suspects.h"
#include "src/query/tables.h"

#include <string.h>

enum {
	// A move brings a little with it, such as the records of the thread that borrowed the blocks.
	SIDE_EFFECT_PART = 100,
	LARGEST_SIDE_EFFECT = 4096,
	WORTH_A_HINT = 10, // one part in this many of the growth
	MOST_HINTS = 10,
};

static const char *module_name(const struct ch_snapshot *snapshot, ch_name path)
{
	return ch_base_name(ch_snapshot_text(snapshot, path));
}

static const char *program_build_id(const struct ch_snapshot *snapshot)
{
	CH_FOR_EACH (module, &snapshot->modules) {
		if (module->path == snapshot->program)
			return ch_snapshot_text(snapshot, module->build_id);
	}
	return "";
}

static void compare_programs(const struct ch_snapshot *a, const struct ch_snapshot *b,
                             ch_warnings *warnings)
{
	const char *a_name = module_name(a, a->program), *b_name = module_name(b, b->program);
	const char *a_id = program_build_id(a), *b_id = program_build_id(b);
	if (*a_name && *b_name && strcmp(a_name, b_name) != 0 && (!*a_id || strcmp(a_id, b_id) != 0))
		ch_warn(warnings, CH_WARNING_DIFFERENT_PROGRAMS,
		        "the inputs are of different programs, %s and %s", a_name, b_name);
}

static void compare_measures(const struct ch_sites *a, const struct ch_sites *b,
                             ch_warnings *warnings)
{
	if (a->is_profile != b->is_profile)
		ch_warn(warnings, CH_WARNING_DIFFERENT_MEASURES,
		        "a heap profile counts the bytes that were asked for, and a dump those that were "
		        "given, so the same blocks may differ in size");
}

// 0 when nothing was asked of the module.
static int name_quality(enum ch_debug_status status)
{
	static const int qualities[CH_DEBUG_STATUS_COUNT] = {[CH_DEBUG_MISSING] = 1,
	                                                     [CH_DEBUG_MISMATCH] = 1,
	                                                     [CH_DEBUG_SYMBOLS] = 2,
	                                                     [CH_DEBUG_DWARF] = 3};
	return qualities[status];
}

static uint64_t module_key(const struct ch_snapshot *snapshot, ch_name path)
{
	const char *name = path == snapshot->program ? "" : module_name(snapshot, path);
	return ch_hash_bytes(name, strlen(name));
}

static void compare_names(const struct ch_snapshot *a, const struct ch_snapshot *b,
                          ch_warnings *warnings)
{
	CH_AUTO_MAP qualities = {0};
	CH_FOR_EACH (module, &a->modules) {
		if (name_quality(module->debug))
			ch_map_at(&qualities, module_key(a, module->path))->number =
			    name_quality(module->debug);
	}
	CH_FOR_EACH (module, &b->modules) {
		int before = ch_map_get(&qualities, module_key(b, module->path)).number;
		int after = name_quality(module->debug);
		if (before && after && before != after)
			ch_warn(warnings, CH_WARNING_DIFFERENT_NAMES,
			        "the %s input lacks names for %s that the other has, so memory may seem to "
			        "move between owners and types; supply the binary with --exe or --debug-dir, "
			        "or compare --by size",
			        before < after ? "older" : "newer", module_name(b, module->path));
	}
}

static struct ch_change new_change(struct ch_diff *diff, const char *name, size_t count)
{
	return (struct ch_change){.name = name,
	                          .bytes = ch_arena_alloc(&diff->arena, count, sizeof(uint64_t))};
}

static void record(struct ch_change *change, size_t index, size_t count, struct ch_tally tally)
{
	change->bytes[index] = tally.bytes;
	if (index == 0)
		change->before = tally;
	if (index == count - 1)
		change->after = tally;
}

static void conclude(struct ch_change *change, size_t count)
{
	change->delta = ch_delta_of(change->before, change->after);
	change->trend = ch_trend_of(change->bytes, count);
}

static int compare_changes(const void *left, const void *right)
{
	const struct ch_change *a = left, *b = right;
	if ((a->delta.bytes > 0) != (b->delta.bytes > 0))
		return a->delta.bytes > 0 ? -1 : 1;
	if (a->delta.bytes != b->delta.bytes)
		return CH_COMPARE(llabs(b->delta.bytes), llabs(a->delta.bytes));
	return strcmp(a->name, b->name);
}

// `names` numbers the rows.
static void record_row(struct ch_diff *diff, ch_changes *rows, struct ch_names *names, size_t index,
                       const struct ch_group *group)
{
	ch_name name = ch_names_add(names, group->name);
	if (name > rows->count)
		CH_PUSH(rows, new_change(diff, ch_names_text(names, name), diff->count));
	struct ch_change *row = &rows->items[name - 1];
	record(row, index, diff->count, group->tally);
	row->objects += (int64_t)group->objects * ((index == diff->count - 1) - (index == 0));
}

static void record_groups(struct ch_diff *diff, const struct ch_snapshot *const *snapshots,
                          struct ch_site_view view)
{
	for (size_t i = 0; i < diff->count; i++) {
		CH_AUTO(ch_groups) *groups = diff->key == CH_KEY_SITE
		                                 ? ch_groups_of_sites(snapshots[i], view)
		                                 : ch_groups_create(snapshots[i], diff->key);
		CH_FOR_EACH (group, &groups->list)
			record_row(diff, &diff->rows, &diff->names, i, group);
	}
}

static void record_owners_of_tree(struct ch_diff *diff)
{
	CH_FOR_EACH (node, &diff->tree->nodes) {
		for (size_t i = 0; i < diff->count; i++) {
			struct ch_group own = {.name = (*node)->parent ? (*node)->path : "?",
			                       .tally = (*node)->sums[i].self};
			record_row(diff, &diff->rows, &diff->names, i, &own);
		}
	}
}

static void keep_changed_rows(const struct ch_diff *diff, ch_changes *rows)
{
	size_t kept = 0;
	CH_FOR_EACH (row, rows) {
		conclude(row, diff->count);
		if (row->trend != CH_TREND_FLAT || row->delta.count || row->objects)
			rows->items[kept++] = *row;
	}
	rows->count = kept;
	CH_SORT(rows, compare_changes);
}

// A heap that is no larger has a suspect only where that is leaked, or rose from dump to dump.
static bool is_growth(const struct ch_diff *diff, const struct ch_suspect *suspect)
{
	if (ch_node_is_leaked(suspect->node) ||
	    (ch_diff_has_trends(diff) && suspect->trend == CH_TREND_STEADY))
		return true;
	uint64_t least = CH_MIN(diff->moved.total.bytes / SIDE_EFFECT_PART, LARGEST_SIDE_EFFECT);
	return diff->in_use_delta > (int64_t)least;
}

// Returns how much of the growth lies in pools outside malloc.
static uint64_t find_heap_suspects(struct ch_diff *diff, const struct ch_pool_views *views,
                                   struct ch_site_view view)
{
	const struct ch_snapshot *const *snapshots = views->snapshots;
	diff->growth = ch_suspects_find(diff->tree, &diff->suspects);
	size_t kept = 0;
	CH_FOR_EACH (suspect, &diff->suspects) {
		if (is_growth(diff, suspect))
			diff->suspects.items[kept++] = *suspect;
		else
			diff->growth -= suspect->weight;
	}
	diff->suspects.count = kept;
	ch_suspects_rank(&diff->suspects);
	CH_AUTO_FREE struct ch_evidence *evidence = ch_gather_evidence(diff, snapshots, view);
	uint64_t in_pools = ch_mark_pool_suspects(diff, views);
	ch_judge_heap_suspects(diff, snapshots, evidence);
	return in_pools;
}

static void add_wishes(struct ch_diff *diff, const struct ch_snapshot *snapshot, int64_t sign)
{
	CH_FOR_EACH (wish, &snapshot->hint_wishes) {
		struct ch_delta delta = {sign * (int64_t)wish->untyped.count,
		                         sign * (int64_t)wish->untyped.bytes};
		CH_PUSH(&diff->hints,
		        (struct ch_named_delta){ch_snapshot_text(snapshot, wish->member), delta});
	}
}

static void find_hints(struct ch_diff *diff, const struct ch_snapshot *const *snapshots)
{
	ch_named_deltas *hints = &diff->hints;
	add_wishes(diff, snapshots[0], -1);
	add_wishes(diff, snapshots[diff->count - 1], 1);
	ch_named_deltas_conclude(hints, diff->suspects.count ? MOST_HINTS : 0);
	while (hints->count &&
	       (uint64_t)hints->items[hints->count - 1].delta.bytes < diff->growth / WORTH_A_HINT)
		hints->count--;
}

static void find_suspects(struct ch_diff *diff, const struct ch_pool_views *views,
                          struct ch_site_view view)
{
	const struct ch_snapshot *const *snapshots = views->snapshots;
	uint64_t in_pools = find_heap_suspects(diff, views, view);
	if (diff->footprint.has_used) {
		diff->outside = ch_find_mapping_suspects(diff, snapshots);
		diff->outside += ch_find_free_suspect(diff, snapshots);
		diff->growth += diff->outside;
		ch_suspects_rank(&diff->suspects);
	}
	diff->outside += in_pools;
	find_hints(diff, snapshots);
}

static void record_pools(struct ch_diff *diff, const struct ch_snapshot *const *snapshots)
{
	diff->pooled = new_change(diff, "pooled", diff->count);
	for (size_t i = 0; i < diff->count; i++) {
		record(&diff->pooled, i, diff->count, ch_totals_of(snapshots[i]).pooled);
		CH_AUTO(ch_view) *outside = ch_view_of_outside(snapshots[i]);
		CH_AUTO(ch_groups) *groups =
		    diff->key == CH_KEY_SITE ? NULL : ch_groups_create(&outside->snapshot, diff->key);
		for (size_t j = 0; groups && j < groups->list.count; j++)
			record_row(diff, &diff->outside_rows, &diff->outside_names, i, &groups->list.items[j]);
	}
	conclude(&diff->pooled, diff->count);
	keep_changed_rows(diff, &diff->outside_rows);
}

static bool match_older_owners(struct ch_diff *diff, const struct ch_pool_views *views)
{
	if (diff->has_profile || ch_warnings_have(&diff->warnings, CH_WARNING_DIFFERENT_PROGRAMS))
		return false;
	CH_AUTO_FREE bool *is_older = ch_alloc(diff->count, sizeof(*is_older));
	bool has_other_rules = false;
	for (size_t i = 0; i < diff->count; i++) {
		has_other_rules |= ch_has_older_owners(views->snapshots[i]);
		is_older[i] = ch_has_older_owners(views->snapshots[i]) || views->is_blind[i];
	}
	bool is_matched = ch_match_renamed_paths(diff->tree, views->snapshots, is_older);
	if (is_matched && has_other_rules)
		ch_warn(&diff->warnings, CH_WARNING_OLDER_OWNERS,
		        "an input was saved by a release that chose owners and types by other rules; its "
		        "blocks were matched with the other's by type and size, and some may still seem to "
		        "move; snap its dump again for an exact comparison");
	return is_matched;
}

static void compare_heaps(struct ch_diff *diff, const struct ch_snapshot *const *snapshots,
                          struct ch_site_view view)
{
	CH_AUTO(ch_pool_views) *views = ch_pool_views_create(snapshots, diff->count);
	diff->folds_pools = views->are_folded;
	diff->knows_pools &= !views->are_folded;
	if (diff->knows_pools)
		record_pools(diff, snapshots);
	if (views->are_folded)
		ch_warn(&diff->warnings, CH_WARNING_DIFFERENT_POOLS,
		        "one input sees into pools and another does not, since it was saved by an older "
		        "release or its pool is damaged; slabs are compared whole, and no object is named");
	struct ch_filter all = {0};
	diff->tree = diff->has_profile
	                 ? ch_tree_of_calls(snapshots, diff->count, all, view, CH_NO_CALLERS)
	                 : ch_tree_create(views->snapshots, diff->count, all);
	const struct ch_tree_node *top = diff->tree->nodes.items[0];
	diff->in_use_before = diff->has_profile ? diff->live.before.bytes : top->sums->total.bytes;
	diff->in_use_delta =
	    diff->has_profile ? diff->live.delta.bytes : ch_node_delta(diff->tree, top).bytes;
	bool is_matched = match_older_owners(diff, views);
	if (is_matched && diff->key == CH_KEY_OWNER)
		record_owners_of_tree(diff);
	else
		record_groups(diff, views->are_folded ? views->snapshots : snapshots, view);
	keep_changed_rows(diff, &diff->rows);
	if (!diff->has_profile) {
		ch_shares_collect(diff->tree, views->snapshots, &diff->shares);
		if (!is_matched)
			diff->moved = ch_net_moves(&diff->shares);
		ch_join_tables(diff->tree);
	}
	find_suspects(diff, views, view);
}

struct ch_diff *ch_diff_create(const struct ch_snapshot *const *snapshots, size_t count,
                               enum ch_key key)
{
	return ch_diff_create_viewed(snapshots, count, key, (struct ch_site_view){0});
}

struct ch_diff *ch_diff_create_viewed(const struct ch_snapshot *const *snapshots, size_t count,
                                      enum ch_key key, struct ch_site_view view)
{
	struct ch_diff *diff = CH_NEW(struct ch_diff);
	diff->count = count;
	diff->key = key;
	diff->has_heap = diff->complete = diff->knows_pools = true;
	diff->kind = ch_totals_of(snapshots[0]).kind;
	diff->live = new_change(diff, diff->kind ? diff->kind->label : "live heap", count);
	for (size_t i = 0; i < count; i++) {
		struct ch_totals totals = ch_totals_of(snapshots[i]);
		bool is_comparable = diff->kind ? totals.kind == diff->kind : totals.has_heap;
		diff->has_heap &= is_comparable;
		diff->knows_pools &= totals.knows_pools;
		diff->has_profile |= snapshots[i]->sites.is_profile;
		diff->complete &= is_comparable && snapshots[i]->complete;
		record(&diff->live, i, count, diff->kind ? totals.measured : totals.live);
		if (i) {
			compare_programs(snapshots[i - 1], snapshots[i], &diff->warnings);
			compare_measures(&snapshots[i - 1]->sites, &snapshots[i]->sites, &diff->warnings);
			compare_names(snapshots[i - 1], snapshots[i], &diff->warnings);
		}
	}
	diff->footprint = ch_footprint_of(snapshots, count);
	if (diff->footprint.is_mixed)
		ch_warn(&diff->warnings, CH_WARNING_DIFFERENT_USED,
		        "one input counts resident pages as used, and another the pages in its dump that "
		        "are not all zeros, so used memory may seem to change; take all in the same way");
	if (!diff->has_heap)
		return diff;
	conclude(&diff->live, count);
	compare_heaps(diff, snapshots, view);
	return diff;
}

void ch_diff_destroy(struct ch_diff *diff)
{
	if (!diff)
		return;
	ch_warnings_release(&diff->warnings);
	CH_ARRAY_RELEASE(&diff->rows);
	CH_ARRAY_RELEASE(&diff->outside_rows);
	ch_suspects_release(&diff->suspects);
	CH_ARRAY_RELEASE(&diff->hints);
	ch_shares_release(&diff->shares);
	ch_tree_destroy(diff->tree);
	ch_names_release(&diff->names);
	ch_names_release(&diff->outside_names);
	ch_arena_release(&diff->arena);
	free(diff);
}
