#include "src/query/groups.h"

#include "src/query/threads.h"

#include <inttypes.h>

const char *const ch_key_names[] = {"type",   "owner", "size", "module",
                                    "thread", "site",  "pool", NULL};

// Names are numbered in the order of first use, so a group's place follows from its name.
static struct ch_group *group_named(struct ch_groups *groups, const char *text)
{
	ch_name name = ch_names_add(&groups->names, text);
	if (name > groups->list.count)
		CH_PUSH(&groups->list, (struct ch_group){.name = ch_names_text(&groups->names, name)});
	return &groups->list.items[name - 1];
}

static void add_sizes(struct ch_groups *groups, const struct ch_snapshot *snapshot)
{
	CH_FOR_EACH (size, &snapshot->sizes) {
		CH_AUTO_FREE char *name = ch_format("%" PRIu64, size->size);
		group_named(groups, name)->tally = (struct ch_tally){size->count, size->count * size->size};
	}
}

static void add_row(struct ch_groups *groups, const char *name, const struct ch_row *row,
                    uint32_t owner)
{
	struct ch_group *group = group_named(groups, name);
	groups->has_objects |= row->objects != 0;
	group->objects += row->objects;
	ch_tally_add(&group->tally, row->tally);
	group->waste += row->waste;
	if (!group->largest || row->tally.bytes > group->largest->tally.bytes) {
		group->largest = row;
		group->owner = owner;
	}
}

static void add_rows(struct ch_groups *groups, const struct ch_snapshot *snapshot, enum ch_key key)
{
	struct ch_arena arena = {0};
	const char **threads = key == CH_KEY_THREAD ? ch_thread_names(snapshot, &arena) : NULL;
	CH_AUTO_TEXT path = {0};
	CH_FOR_EACH (row, &snapshot->rows) {
		const char *name = ch_row_type(snapshot, row);
		if (key == CH_KEY_OWNER)
			name = ch_owner_name(snapshot, row->owner, &path);
		else if (key == CH_KEY_MODULE)
			name = row->module ? ch_snapshot_text(snapshot, row->module) : "(no module)";
		else if (key == CH_KEY_THREAD)
			name = row->thread ? threads[row->thread - 1] : "(no thread)";
		else if (key == CH_KEY_POOL)
			name = row->pool ? ch_snapshot_text(snapshot, row->pool) : "(no pool)";
		add_row(groups, name, row, row->owner);
	}
	ch_arena_release(&arena);
}

static int compare_tallies(const void *left, const void *right)
{
	const struct ch_group *a = left, *b = right;
	return ch_compare_largest(a->tally, a->name, b->tally, b->name);
}

struct ch_groups *ch_groups_of_sites(const struct ch_snapshot *snapshot, struct ch_site_view view)
{
	struct ch_groups *groups = CH_NEW(struct ch_groups);
	CH_AUTO(ch_site_table) *table = ch_site_table_create(snapshot, view);
	CH_FOR_EACH (sum, &table->list) {
		if (sum->flat.count || sum->flat.bytes)
			group_named(groups, sum->name)->tally = sum->flat;
	}
	return groups;
}

struct ch_groups *ch_groups_create(const struct ch_snapshot *snapshot, enum ch_key key)
{
	if (key == CH_KEY_SITE)
		return ch_groups_of_sites(snapshot, (struct ch_site_view){0});
	struct ch_groups *groups = CH_NEW(struct ch_groups);
	if (key == CH_KEY_SIZE)
		add_sizes(groups, snapshot);
	else
		add_rows(groups, snapshot, key);
	CH_SORT(&groups->list, compare_tallies);
	return groups;
}

// Each local is a root of its own, but all leaks stay together.
static uint32_t root_of(const struct ch_snapshot *snapshot, uint32_t owner)
{
	const struct ch_owner *owners = snapshot->owners.items;
	while (owners[owner].parent && owners[owner].kind != CH_OWNER_LOCAL)
		owner = owners[owner].parent;
	return owner;
}

struct ch_groups *ch_groups_of_roots(const struct ch_snapshot *snapshot)
{
	struct ch_groups *groups = CH_NEW(struct ch_groups);
	CH_AUTO_TEXT path = {0};
	CH_FOR_EACH (row, &snapshot->rows) {
		uint32_t root = root_of(snapshot, row->owner);
		add_row(groups, ch_owner_name(snapshot, root, &path), row, root);
	}
	CH_SORT(&groups->list, compare_tallies);
	return groups;
}

void ch_groups_destroy(struct ch_groups *groups)
{
	if (!groups)
		return;
	CH_ARRAY_RELEASE(&groups->list);
	ch_names_release(&groups->names);
	free(groups);
}

static int compare_waste(const void *left, const void *right)
{
	const struct ch_group *a = left, *b = right;
	return a->waste != b->waste ? CH_COMPARE(b->waste, a->waste) : compare_tallies(a, b);
}

void ch_groups_rank_by_waste(struct ch_groups *groups)
{
	CH_SORT(&groups->list, compare_waste);
	while (groups->list.count && !groups->list.items[groups->list.count - 1].waste)
		groups->list.count--;
}
