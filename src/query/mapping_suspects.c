// Mappings are grouped by their owner, or by their label where nothing holds them. A group weighs
// as much as its used bytes grew, and each new mapping at least a page: a dump often lacks the
// pages of files, and mappings that are never touched still run out. No group weighs more than its
// kind gained in all, so mappings that only changed owner or label are no growth.
//
// The slabs of pools are left out, since the owners of their objects stand for them.
#include "src/query/mapping_suspects.h"

#include "src/query/user_source.h"

#include <string.h>

enum {
	PAGE = 4096,
	MANY_MAPPINGS = 16,
	// The least that is worth a suspect: with new mappings, in place, and as address space alone.
	LEAST_NEW = MANY_MAPPINGS * PAGE,
	LEAST_IN_PLACE = 512 << 10,
	LEAST_UNUSED = 32 << 20,
	LEAST_UNSEEN = 4 << 20, // of a file whose pages a dump leaves out
	SMALL_PART = 10,        // of the process
	MOST_LABELS = 20,
};

#define ALL_POOLS "pools outside malloc"

struct amount {
	uint64_t count, mapped, used;
};

struct group {
	struct ch_suspect suspect;
	struct amount *amounts; // by snapshot
};

struct search {
	struct ch_diff *diff;
	enum ch_region_kind kind;
	CH_ARRAY(struct group) groups;
	struct ch_map places; // of the groups, by name
	uint64_t *series;     // scratch, by snapshot
	struct group pools;
};

static const struct {
	enum ch_suspect_kind kind;
	const char *rest; // the name of many small groups together
} kinds[CH_REGION_KIND_COUNT] = {
    [CH_REGION_ANONYMOUS] = {CH_SUSPECT_ANONYMOUS, "anonymous mappings"},
    [CH_REGION_SHARED] = {CH_SUSPECT_SHARED, "shared memory"},
    [CH_REGION_FILES] = {CH_SUSPECT_FILES, "mapped files"},
    [CH_REGION_STACKS] = {CH_SUSPECT_STACKS, "thread stacks"},
};

static struct group new_group(const struct search *search, const char *name)
{
	struct ch_diff *diff = search->diff;
	return (struct group){.suspect = ch_suspect_named(kinds[search->kind].kind, name),
	                      .amounts =
	                          ch_arena_alloc(&diff->arena, diff->count, sizeof(struct amount))};
}

static struct group *group_named(struct search *search, const char *name)
{
	union ch_value *place = ch_map_at(&search->places, ch_hash_bytes(name, strlen(name)));
	if (!place->number) {
		CH_PUSH(&search->groups, new_group(search, ch_arena_strdup(&search->diff->arena, name)));
		place->number = search->groups.count;
	}
	return &search->groups.items[place->number - 1];
}

static void add_amount(struct amount *sum, struct amount more)
{
	sum->count += more.count;
	sum->mapped += more.mapped;
	sum->used += more.used;
}

static void join(const struct search *search, struct group *sum, const struct group *group)
{
	for (size_t i = 0; i < search->diff->count; i++)
		add_amount(&sum->amounts[i], group->amounts[i]);
}

static struct amount amount_of(const struct ch_region *region)
{
	return (struct amount){region->count, region->extent.bytes, region->extent.used};
}

static void describe_owner(struct ch_suspect *suspect, const struct ch_snapshot *snapshot,
                           uint32_t index)
{
	const struct ch_owner *owners = snapshot->owners.items, *owner = &owners[index];
	suspect->declared_type = ch_snapshot_text(snapshot, owner->declared_type);
	suspect->library = ch_snapshot_text(snapshot, owner->library);
	suspect->declaration =
	    (struct ch_source_line){ch_snapshot_text(snapshot, owner->file), owner->line};
	for (; owner != owners && !*suspect->source.file; owner = &owners[owner->parent]) {
		const char *file = ch_snapshot_text(snapshot, owner->file);
		if (!ch_is_library_source(file))
			suspect->source = (struct ch_source_line){file, owner->line};
	}
}

static enum ch_reason doubt_of(const struct ch_snapshot *snapshot, const struct ch_region *region)
{
	const struct ch_owner *owners = snapshot->owners.items, *root = &owners[region->owner];
	if (!region->owner)
		return region->confidence == CH_CONFIDENCE_GUESS ? CH_REASON_UNNAMED_MAPPING
		                                                 : CH_REASON_NONE;
	if (root->confidence == CH_CONFIDENCE_GUESS || region->confidence == CH_CONFIDENCE_GUESS)
		return root->doubt == CH_DOUBT_TIE ? CH_REASON_TIE : CH_REASON_STALE_WORD;
	while (root->parent && owners[root->parent].kind != CH_OWNER_GROUP)
		root = &owners[root->parent];
	return root->kind == CH_OWNER_MEMORY ? CH_REASON_UNTYPED_GLOBAL : CH_REASON_NONE;
}

static void add_region(struct search *search, const struct ch_snapshot *snapshot, size_t column,
                       const struct ch_region *region)
{
	const struct ch_owner *owners = snapshot->owners.items;
	uint32_t owner = region->owner;
	while (owners[owner].kind == CH_OWNER_ELEMENTS && owners[owner].parent)
		owner = owners[owner].parent;
	CH_AUTO_TEXT path = {0};
	const char *label =
	    region->label ? ch_snapshot_text(snapshot, region->label) : kinds[search->kind].rest;
	struct group *group =
	    group_named(search, owner ? ch_owner_name(snapshot, owner, &path) : label);
	struct amount amount = amount_of(region);
	// Only one kind of input counts the pages of files that were never written.
	if (search->diff->footprint.is_mixed && search->kind == CH_REGION_FILES)
		amount.used = 0;
	bool is_last = column == search->diff->count - 1;
	bool is_largest = amount.mapped > group->amounts[column].mapped;
	add_amount(&group->amounts[column], amount);
	struct ch_suspect *suspect = &group->suspect;
	if (is_last || !column) {
		int64_t sign = is_last ? 1 : -1;
		uint64_t bytes = CH_MAX(amount.used, CH_MIN(amount.mapped / PAGE, amount.count) * PAGE);
		CH_PUSH(&suspect->grew, (struct ch_named_delta){
		                            label, {sign * (int64_t)amount.count, sign * (int64_t)bytes}});
	}
	if (!is_last || !is_largest)
		return;
	describe_owner(suspect, snapshot, owner);
	suspect->reason = CH_REASON_NONE;
	suspect->confidence = region->confidence ?: CH_CONFIDENCE_INFERRED;
	if (owner && owners[region->owner].confidence)
		suspect->confidence = CH_MIN(suspect->confidence, owners[region->owner].confidence);
	ch_suspect_doubt(suspect, doubt_of(snapshot, region));
}

// With folded pools, a snapshot that does not see them has their slabs in groups that the others
// lack. Only the sum of all those can be compared.
static void join_with_pools(struct search *search)
{
	size_t last = search->diff->count - 1, kept = 0;
	struct group *pools = &search->pools;
	if (!search->diff->folds_pools || !pools->amounts[last].mapped)
		return;
	CH_FOR_EACH (group, &search->groups) {
		if (group->amounts[last].mapped >= group->amounts[0].mapped) {
			search->groups.items[kept++] = *group;
			continue;
		}
		join(search, pools, group);
		ch_suspect_release(&group->suspect);
	}
	search->groups.count = kept;
	ch_suspect_doubt(&pools->suspect, CH_REASON_UNSEEN_POOL);
	CH_PUSH(&search->groups, *pools);
	*pools = new_group(search, "");
}

static void weigh(const struct search *search, struct group *group)
{
	size_t last = search->diff->count - 1;
	struct amount before = group->amounts[0], after = group->amounts[last];
	struct ch_suspect *suspect = &group->suspect;
	suspect->extent = (struct ch_extent_delta){(int64_t)(after.mapped - before.mapped),
	                                           (int64_t)(after.used - before.used)};
	suspect->delta = (struct ch_delta){(int64_t)(after.count - before.count),
	                                   CH_MAX(suspect->extent.mapped, suspect->extent.used)};
	int64_t pages = CH_MAX(CH_MIN(suspect->delta.count, suspect->extent.mapped / PAGE), 0) * PAGE;
	if (search->kind == CH_REGION_FILES && suspect->extent.mapped >= LEAST_UNSEEN)
		pages = CH_MAX(pages, LEAST_NEW);
	bool is_by_use = suspect->extent.used >= pages;
	for (size_t i = 0; i <= last; i++)
		search->series[i] = is_by_use ? group->amounts[i].used : group->amounts[i].mapped;
	suspect->trend = ch_trend_of(search->series, last + 1);
	suspect->weight = suspect->trend < CH_TREND_NOISE ? CH_MAX(suspect->extent.used, pages) : 0;
}

static bool is_notable(const struct ch_suspect *suspect)
{
	if (suspect->extent.mapped >= LEAST_UNUSED)
		return suspect->weight;
	return suspect->weight >= (suspect->delta.count > 0 || (suspect->kind == CH_SUSPECT_FILES &&
	                                                        suspect->extent.mapped >= LEAST_UNSEEN)
	                               ? LEAST_NEW
	                               : LEAST_IN_PLACE);
}

// Mappings that one group lost and another gained, in the same number and size, only moved.
static void drop_moves(struct search *search)
{
	CH_AUTO_MAP losses = {0};
	for (int is_gain = 0; is_gain < 2; is_gain++) {
		CH_FOR_EACH (group, &search->groups) {
			struct ch_suspect *suspect = &group->suspect;
			if (!suspect->extent.mapped || (suspect->extent.mapped > 0) != is_gain)
				continue;
			int64_t figures[] = {llabs(suspect->delta.count), llabs(suspect->extent.mapped)};
			union ch_value *loss = ch_map_at(&losses, ch_hash_bytes(figures, sizeof(figures)));
			if (!is_gain) {
				loss->pointer = group;
			} else if (loss->pointer) {
				const struct group *from = CH_MOVE(loss->pointer);
				for (size_t i = 0; i < search->diff->count; i++)
					add_amount(&group->amounts[i], from->amounts[i]);
				weigh(search, group);
			}
		}
	}
}

// A mapping that points to more and more blocks is an allocator's, and what grew is inside it.
static bool has_pool_growth(const struct ch_diff *diff)
{
	CH_FOR_EACH (root, &diff->tree->nodes.items[0]->children) {
		if (strcmp((*root)->label, CH_GROUP_ANONYMOUS) == 0)
			return ch_node_delta(diff->tree, *root).bytes >= LEAST_NEW;
	}
	return false;
}

static void judge(const struct search *search, struct ch_suspect *suspect)
{
	const struct ch_diff *diff = search->diff;
	bool is_steady = ch_diff_has_trends(diff) && suspect->trend == CH_TREND_STEADY;
	bool is_small = suspect->weight < diff->footprint.before.used / SMALL_PART;
	if (!is_steady && suspect->delta.count < MANY_MAPPINGS && is_small)
		ch_suspect_doubt(suspect, suspect->extent.mapped / SMALL_PART > (int64_t)suspect->weight
		                              ? CH_REASON_UNUSED
		                              : CH_REASON_SMALL);
	if (diff->footprint.is_mixed && suspect->extent.used > suspect->extent.mapped)
		ch_suspect_doubt(suspect, CH_REASON_MIXED_BASIS);
	if (suspect->kind == CH_SUSPECT_ANONYMOUS && has_pool_growth(diff))
		ch_suspect_doubt(suspect, CH_REASON_POOL);
}

static void accuse(const struct search *search, struct group *group)
{
	judge(search, &group->suspect);
	ch_named_deltas_conclude(&group->suspect.grew, MOST_LABELS);
	CH_PUSH(&search->diff->suspects, group->suspect);
}

static uint64_t find_in_kind(struct search *search)
{
	struct group all = new_group(search, ""), rest = new_group(search, kinds[search->kind].rest);
	CH_FOR_EACH (group, &search->groups) {
		join(search, &all, group);
		weigh(search, group);
	}
	weigh(search, &all);
	// A mapping that is no longer taken for a pool is not new.
	join(search, &search->pools, &all);
	weigh(search, &search->pools);
	all.suspect.weight = CH_MIN(all.suspect.weight, search->pools.suspect.weight);
	// In a series, a steady rise counts whatever the others do.
	uint64_t most = ch_diff_has_trends(search->diff) ? UINT64_MAX : all.suspect.weight, named = 0;
	drop_moves(search);
	CH_FOR_EACH (group, &search->groups) {
		struct ch_suspect *suspect = &group->suspect;
		suspect->weight = CH_MIN(suspect->weight, most);
		if (is_notable(suspect)) {
			named += suspect->weight;
			accuse(search, group);
			continue;
		}
		join(search, &rest, group);
		CH_FOR_EACH (label, &suspect->grew)
			CH_PUSH(&rest.suspect.grew, *label);
		ch_suspect_release(suspect);
	}
	weigh(search, &rest);
	uint64_t unnamed = all.suspect.weight - CH_MIN(named, all.suspect.weight);
	rest.suspect.weight = CH_MIN(rest.suspect.weight, unnamed);
	if (is_notable(&rest.suspect))
		accuse(search, &rest);
	else
		ch_suspect_release(&rest.suspect);
	return named + unnamed;
}

uint64_t ch_find_mapping_suspects(struct ch_diff *diff, const struct ch_snapshot *const *snapshots)
{
	CH_AUTO_FREE uint64_t *series = ch_alloc(diff->count, sizeof(*series));
	uint64_t growth = 0;
	for (enum ch_region_kind kind = 0; kind < CH_REGION_KIND_COUNT; kind++) {
		struct search search = {.diff = diff, .kind = kind, .series = series};
		search.pools = new_group(&search, ALL_POOLS);
		for (size_t i = 0; i < diff->count; i++) {
			CH_FOR_EACH (region, &snapshots[i]->account.regions) {
				if (region->kind == kind && region->is_pool)
					add_amount(&search.pools.amounts[i], amount_of(region));
				else if (region->kind == kind)
					add_region(&search, snapshots[i], i, region);
			}
		}
		join_with_pools(&search);
		growth += find_in_kind(&search);
		CH_ARRAY_RELEASE(&search.groups);
		ch_map_release(&search.places);
	}
	return growth;
}
