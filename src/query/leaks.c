#include "src/query/leaks.h"

struct finder {
	const struct ch_snapshot *snapshot;
	struct ch_leaks *leaks;
	struct ch_map groups; // 1 + the index, by owner
	struct ch_map parts;  // 1 + the index, by owner and type
};

static struct ch_leak *group_of(struct finder *finder, uint32_t owner)
{
	const struct ch_snapshot *snapshot = finder->snapshot;
	union ch_value *index = ch_map_at(&finder->groups, owner);
	if (!index->number) {
		const struct ch_row *head = ch_map_get(&finder->leaks->remainder->heads, owner).constant;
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

static void add_row(struct finder *finder, const struct ch_row *row,
                    const struct ch_row_remainder *left)
{
	struct ch_leak *group = group_of(finder, left->group);
	ch_tally_add(&group->total, left->tally);
	ch_tally_add(&group->pooled, left->pooled);
	if (row->state == CH_STATE_LEAKED) {
		ch_tally_add(&group->direct, left->tally);
		for (size_t i = 0; i < CH_SAMPLES; i++)
			add_sample(group->samples, left->samples[i]);
		return;
	}
	ch_tally_add(&group->indirect, left->tally);
	union ch_value *index =
	    ch_map_at(&finder->parts, ch_key_pair(left->group, 2 * row->type + !row->objects));
	if (!index->number) {
		CH_PUSH(&group->holds, (struct ch_leak_part){.type = ch_row_type(finder->snapshot, row)});
		index->number = group->holds.count;
	}
	struct ch_mixed_tally part = ch_mixed(left->tally, left->pooled.count);
	part.bytes = CH_MAX(part.bytes, left->pooled.bytes);
	ch_mixed_add(&group->holds.items[index->number - 1].tally, part);
}

static int compare_parts(const void *left, const void *right)
{
	const struct ch_leak_part *a = left, *b = right;
	return ch_compare_largest(ch_mixed_total(a->tally), a->type, ch_mixed_total(b->tally), b->type);
}

static struct ch_tally weight_of(const struct ch_leak *group)
{
	return group->pooled.bytes > group->total.bytes ? group->pooled : group->total;
}

static int compare_groups(const void *left, const void *right)
{
	const struct ch_leak *a = left, *b = right;
	return ch_compare_largest(weight_of(a), a->name, weight_of(b), b->name);
}

static void conclude(struct ch_leaks *leaks)
{
	CH_FOR_EACH (group, &leaks->groups) {
		ch_tally_add(&leaks->direct, group->direct);
		ch_tally_add(&leaks->indirect, group->indirect);
		ch_tally_add(&leaks->total, group->total);
		ch_tally_add(&leaks->pooled, group->pooled);
		CH_SORT(&group->holds, compare_parts);
	}
	CH_SORT(&leaks->groups, compare_groups);
}

struct ch_leaks *ch_leaks_create(const struct ch_snapshot *snapshot, ch_suppressions *suppressions)
{
	struct ch_leaks *leaks = CH_NEW(struct ch_leaks);
	leaks->remainder = ch_remainder_create(snapshot, suppressions);
	leaks->suppressed = leaks->remainder->suppressed;
	leaks->undecided = leaks->remainder->undecided;
	struct finder finder = {.snapshot = snapshot, .leaks = leaks};
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++) {
		const struct ch_row_remainder *left = &leaks->remainder->rows[i];
		if (ch_has_blocks_left(left) || left->pooled.count)
			add_row(&finder, ch_snapshot_row(snapshot, i), left);
	}
	conclude(leaks);
	ch_map_release(&finder.groups);
	ch_map_release(&finder.parts);
	return leaks;
}

static void release_groups(struct ch_leaks *leaks)
{
	CH_FOR_EACH (group, &leaks->groups)
		CH_ARRAY_RELEASE(&group->holds);
	CH_ARRAY_RELEASE(&leaks->groups);
}

static void add_site_row(struct ch_leak *group, const struct ch_snapshot *snapshot,
                         const struct ch_site_row *site, const struct ch_row_remainder *left)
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
	bool is_whole = site->in_use.count == left->tally.count && !row->objects &&
	                !snapshot->sites.sampling_period;
	for (size_t i = 0; is_whole && i < CH_SAMPLES; i++)
		add_sample(group->samples, left->samples[i]);
}

void ch_leaks_group_by_site(struct ch_leaks *leaks, const struct ch_snapshot *snapshot,
                            struct ch_site_view view)
{
	if (!leaks->groups.count)
		return;
	release_groups(leaks);
	CH_AUTO_TEXT text = {0};
	CH_FOR_EACH (site, &leaks->remainder->sites) {
		uint32_t call = ch_allocating_call(snapshot, site->call, view);
		ch_name name =
		    ch_names_add(&leaks->sites, ch_call_name(snapshot, call, view.by_line, &text));
		if (name > leaks->groups.count)
			CH_PUSH(&leaks->groups, (struct ch_leak){.name = ch_names_text(&leaks->sites, name)});
		add_site_row(&leaks->groups.items[name - 1], snapshot, site,
		             &leaks->remainder->rows[site->row - 1]);
	}
	CH_SORT(&leaks->groups, compare_groups);
}

void ch_leaks_destroy(struct ch_leaks *leaks)
{
	if (!leaks)
		return;
	release_groups(leaks);
	ch_names_release(&leaks->sites);
	ch_remainder_destroy(leaks->remainder);
	free(leaks);
}
