#include "src/analysis/report/leaks.h"

#include "base/lines.h"
#include "src/analysis/report/glob.h"

#include <string.h>

// NULL for the syntax of other tools, which would never match: `race:name`, or Valgrind's braces.
static const char *pattern_of(const char *line)
{
	size_t word = strspn(line, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
	const char *colon = line + word + (line[word] == ' ');
	if (colon[0] != ':' || colon[1] == ':')
		return strcmp(line, "{") != 0 ? line : NULL;
	bool is_leak = word == strlen("leak") && strncasecmp(line, "leak", word) == 0;
	return is_leak && colon[1] ? colon + 1 + (colon[1] == ' ') : NULL;
}

struct ch_error *ch_suppressions_read(const char *path, ch_suppressions *suppressions)
{
	CH_AUTO_LINES lines = {0};
	CH_TRY(ch_lines_read(path, &lines));
	CH_FOR_EACH (line, &lines) {
		const char *pattern = pattern_of(line->text);
		if (!pattern)
			return ch_line_error(path, line, "expected a pattern like `Session` or `leak:ssl_*`");
		CH_PUSH(suppressions, (struct ch_suppression){.pattern = ch_strdup(pattern),
		                                              .path = path,
		                                              .line = line->number});
	}
	return NULL;
}

void ch_suppressions_release(ch_suppressions *suppressions)
{
	CH_FOR_EACH (suppression, suppressions)
		free(suppression->pattern);
	CH_ARRAY_RELEASE(suppressions);
}

struct finder {
	const struct ch_snapshot *snapshot;
	ch_suppressions *suppressions;
	struct ch_leaks *leaks;
	struct ch_map groups; // 1 + the index, by owner
	struct ch_map parts;  // 1 + the index, by owner and type
	struct ch_map heads;  // a group's largest direct row, by owner
};

static uint32_t group_owner(const struct ch_snapshot *snapshot, const struct ch_row *row)
{
	const struct ch_owner *owners = snapshot->owners.items;
	for (uint32_t owner = row->owner; owner; owner = owners[owner].parent) {
		if (owners[owner].kind == CH_OWNER_LEAK)
			return owner;
	}
	return row->owner;
}

static struct ch_leak *group_of(struct finder *finder, uint32_t owner)
{
	const struct ch_snapshot *snapshot = finder->snapshot;
	union ch_value *index = ch_map_at(&finder->groups, owner);
	if (!index->number) {
		const struct ch_row *head = ch_map_get(&finder->heads, owner).constant;
		CH_PUSH(&finder->leaks->groups,
		        (struct ch_leak){
		            .name = owner ? ch_snapshot_text(snapshot, snapshot->owners.items[owner].label)
		                          : "?",
		            .type = head && head->type ? ch_row_type(snapshot, head) : NULL,
		        });
		index->number = finder->leaks->groups.count;
	}
	return &finder->leaks->groups.items[index->number - 1];
}

static bool suppress(struct finder *finder, const struct ch_leak *group, const struct ch_row *row)
{
	const char *names[] = {group->name, group->type,
	                       row->type ? ch_row_type(finder->snapshot, row) : NULL};
	bool is_suppressed = false;
	CH_FOR_EACH (suppression, finder->suppressions) {
		for (size_t i = 0; i < CH_LENGTH(names); i++) {
			if (!names[i] || !ch_glob_match(suppression->pattern, names[i]))
				continue;
			if (!is_suppressed)
				ch_tally_add(&suppression->suppressed, row->tally);
			is_suppressed = suppression->is_used = true;
		}
	}
	return is_suppressed;
}

static void add_sample(uint64_t samples[CH_SAMPLES], uint64_t address)
{
	for (size_t i = 0; i < CH_SAMPLES && address; i++) {
		if (!samples[i] || address < samples[i]) {
			uint64_t displaced = samples[i];
			samples[i] = address;
			address = displaced;
		}
	}
}

static void add_row(struct finder *finder, const struct ch_row *row)
{
	uint32_t owner = group_owner(finder->snapshot, row);
	struct ch_leak *group = group_of(finder, owner);
	if (suppress(finder, group, row)) {
		ch_tally_add(&finder->leaks->suppressed, row->tally);
		finder->leaks->suppressed_rows[row - finder->snapshot->rows.items] = true;
		return;
	}
	ch_tally_add(&group->total, row->tally);
	if (row->state == CH_STATE_LEAKED) {
		ch_tally_add(&group->direct, row->tally);
		for (size_t i = 0; i < CH_SAMPLES; i++)
			add_sample(group->samples, row->samples[i]);
		return;
	}
	ch_tally_add(&group->indirect, row->tally);
	union ch_value *index = ch_map_at(&finder->parts, ch_key_pair(owner, row->type));
	if (!index->number) {
		CH_PUSH(&group->holds, (struct ch_leak_part){.type = ch_row_type(finder->snapshot, row)});
		index->number = group->holds.count;
	}
	ch_tally_add(&group->holds.items[index->number - 1].tally, row->tally);
}

static void find_heads(struct finder *finder)
{
	CH_FOR_EACH (row, &finder->snapshot->rows) {
		if (row->state != CH_STATE_LEAKED)
			continue;
		union ch_value *head = ch_map_at(&finder->heads, group_owner(finder->snapshot, row));
		const struct ch_row *largest = head->constant;
		if (!largest || row->tally.bytes > largest->tally.bytes)
			head->constant = row;
	}
}

static int compare_parts(const void *left, const void *right)
{
	const struct ch_leak_part *a = left, *b = right;
	return ch_compare_largest(a->tally, a->type, b->tally, b->type);
}

static int compare_groups(const void *left, const void *right)
{
	const struct ch_leak *a = left, *b = right;
	return ch_compare_largest(a->total, a->name, b->total, b->name);
}

static void conclude(struct ch_leaks *leaks)
{
	size_t kept = 0;
	CH_FOR_EACH (group, &leaks->groups) {
		ch_tally_add(&leaks->direct, group->direct);
		ch_tally_add(&leaks->indirect, group->indirect);
		ch_tally_add(&leaks->total, group->total);
		CH_SORT(&group->holds, compare_parts);
		if (group->total.count)
			leaks->groups.items[kept++] = *group;
		else
			CH_ARRAY_RELEASE(&group->holds);
	}
	leaks->groups.count = kept;
	CH_SORT(&leaks->groups, compare_groups);
}

struct ch_leaks *ch_leaks_create(const struct ch_snapshot *snapshot, ch_suppressions *suppressions)
{
	struct finder finder = {
	    .snapshot = snapshot, .suppressions = suppressions, .leaks = CH_NEW(struct ch_leaks)};
	finder.leaks->suppressed_rows = ch_alloc(snapshot->rows.count, sizeof(bool));
	if (!ch_totals_of(snapshot).has_verdict)
		return finder.leaks;
	find_heads(&finder);
	CH_FOR_EACH (row, &snapshot->rows) {
		if (ch_state_is_leaked(row->state))
			add_row(&finder, row);
	}
	conclude(finder.leaks);
	ch_map_release(&finder.groups);
	ch_map_release(&finder.parts);
	ch_map_release(&finder.heads);
	return finder.leaks;
}

static void release_groups(struct ch_leaks *leaks)
{
	CH_FOR_EACH (group, &leaks->groups)
		CH_ARRAY_RELEASE(&group->holds);
	CH_ARRAY_RELEASE(&leaks->groups);
}

static void add_site_row(struct ch_leak *group, const struct ch_snapshot *snapshot,
                         const struct ch_site_row *site)
{
	const struct ch_row *row = &snapshot->rows.items[site->row - 1];
	ch_tally_add(&group->total, site->in_use);
	if (row->state != CH_STATE_LEAKED) {
		ch_tally_add(&group->indirect, site->in_use);
		return;
	}
	const char *type = row->type ? ch_row_type(snapshot, row) : NULL;
	group->type = !group->direct.count || group->type == type ? type : NULL;
	ch_tally_add(&group->direct, site->in_use);
	// Of a row that several sites share, it is not known whose the samples are.
	bool is_whole = site->in_use.count == row->tally.count && !snapshot->sites.sampling_period;
	for (size_t i = 0; is_whole && i < CH_SAMPLES; i++)
		add_sample(group->samples, row->samples[i]);
}

void ch_leaks_group_by_site(struct ch_leaks *leaks, const struct ch_snapshot *snapshot,
                            struct ch_site_view view)
{
	if (!leaks->groups.count)
		return;
	release_groups(leaks);
	CH_AUTO_TEXT text = {0};
	CH_FOR_EACH (site, &snapshot->sites.rows) {
		if (!site->row || leaks->suppressed_rows[site->row - 1] ||
		    !ch_state_is_leaked(snapshot->rows.items[site->row - 1].state))
			continue;
		uint32_t call = ch_allocating_call(snapshot, site->call, view);
		ch_name name =
		    ch_names_add(&leaks->sites, ch_call_name(snapshot, call, view.by_line, &text));
		if (name > leaks->groups.count)
			CH_PUSH(&leaks->groups, (struct ch_leak){.name = ch_names_text(&leaks->sites, name)});
		add_site_row(&leaks->groups.items[name - 1], snapshot, site);
	}
	CH_SORT(&leaks->groups, compare_groups);
}

void ch_leaks_destroy(struct ch_leaks *leaks)
{
	if (!leaks)
		return;
	release_groups(leaks);
	ch_names_release(&leaks->sites);
	free(leaks->suppressed_rows);
	free(leaks);
}
