// LeakSanitizer takes each block with a suppressed stack for a root. With the references between
// blocks, so does this. A snapshot of totals tells only that a group's direct leaks hold the rest
// of it, so there the blocks that might hang from a suppressed one stay, and are marked undecided.
#include "src/query/remainder.h"

#include "src/query/glob.h"
#include "src/query/stack_matches.h"
#include "src/query/totals.h"
#include "src/query/views.h"

#include <inttypes.h>
#include <string.h>

struct filter {
	const struct ch_snapshot *snapshot;
	ch_suppressions *suppressions;
	struct ch_remainder *remainder;
	struct ch_suppression **by_call; // NULL if no stack matches
	struct ch_map by_name;           // 1 for no match, or 2 + the index of the first glob that does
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

static void start_with_all_leaks(const struct ch_snapshot *snapshot, struct ch_remainder *remainder)
{
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++) {
		const struct ch_row *row = ch_snapshot_row(snapshot, i);
		struct ch_row_remainder *left = &remainder->rows[i];
		if (i < snapshot->rows.count && ch_state_is_leaked(ch_row_block_state(row)))
			left->tally = row->tally;
		if (ch_state_is_leaked(row->state))
			left->pooled = ch_objects_of_row(row);
		if (!ch_has_blocks_left(left) && !left->pooled.count)
			continue;
		left->group = group_owner(snapshot, row);
		memcpy(left->samples, row->samples, sizeof(left->samples));
		if (row->state != CH_STATE_LEAKED)
			continue;
		union ch_value *head = ch_map_at(&remainder->heads, left->group);
		const struct ch_row *largest = head->constant;
		if (!largest || row->tally.bytes > largest->tally.bytes)
			head->constant = row;
	}
}

static void suppress(struct filter *filter, uint32_t row, struct ch_tally blocks,
                     struct ch_suppression *suppression)
{
	struct ch_row_remainder *left = &filter->remainder->rows[row];
	left->tally.count -= blocks.count;
	left->tally.bytes -= blocks.bytes;
	if (!ch_has_blocks_left(left))
		left->pooled = (struct ch_tally){0};
	memset(left->samples, 0, sizeof(left->samples));
	ch_tally_add(&suppression->suppressed, blocks);
	ch_tally_add(&filter->remainder->suppressed, blocks);
}

// The index of the first suppression whose glob matches, or SIZE_MAX.
static size_t match_text(struct filter *filter, const char *text)
{
	size_t first = SIZE_MAX;
	for (size_t i = filter->suppressions->count; i-- > 0;) {
		if (ch_glob_match(filter->suppressions->items[i].pattern, text)) {
			filter->suppressions->items[i].is_used = true;
			first = i;
		}
	}
	return first;
}

static size_t match_name(struct filter *filter, ch_name name)
{
	union ch_value *known = ch_map_at(&filter->by_name, name);
	if (!known->number)
		known->number =
		    2 + match_text(filter, name ? ch_snapshot_text(filter->snapshot, name) : "?");
	return known->number - 2;
}

// A group of untyped blocks also goes by their size alone, whatever else its name says of them.
static size_t match_size(struct filter *filter, const struct ch_row *head, const char *label)
{
	uint64_t count = head ? head->tally.count + head->objects : 0;
	if (!count || head->type)
		return SIZE_MAX;
	const char *rest = strstr(label, "-byte block");
	CH_AUTO_FREE char *name = rest ? ch_format("%.*s-byte block", (int)(rest - label), label)
	                               : ch_format("%" PRIu64 "-byte block", head->tally.bytes / count);
	return match_text(filter, name);
}

static void suppress_by_name(struct filter *filter, uint32_t index)
{
	const struct ch_snapshot *snapshot = filter->snapshot;
	const struct ch_row_remainder *left = &filter->remainder->rows[index];
	const struct ch_row *head = ch_map_get(&filter->remainder->heads, left->group).constant;
	ch_name label = snapshot->owners.items[left->group].label;
	size_t first = match_name(filter, label),
	       by_size = match_size(filter, head, ch_snapshot_text(snapshot, label));
	first = CH_MIN(first, by_size);
	const ch_name types[] = {head ? head->type : 0, ch_snapshot_row(snapshot, index)->type};
	for (size_t i = 0; i < CH_LENGTH(types); i++) {
		size_t match = types[i] ? match_name(filter, types[i]) : SIZE_MAX;
		first = CH_MIN(first, match);
	}
	if (first != SIZE_MAX)
		suppress(filter, index, left->tally, &filter->suppressions->items[first]);
}

static void list_sites_of_remaining_rows(const struct filter *filter)
{
	CH_FOR_EACH (site, &filter->snapshot->sites.rows) {
		if (site->row && ch_has_blocks_left(&filter->remainder->rows[site->row - 1]))
			CH_PUSH(&filter->remainder->sites, *site);
	}
}

static bool is_leaked_block(const struct ch_snapshot *snapshot, ch_block block)
{
	return ch_state_is_leaked(ch_row_of(snapshot, block)->state);
}

// For each leaked block, the call with a suppressed stack that allocated it or one of its holders;
// or 0.
static uint32_t *reach_from_suppressed(const struct filter *filter,
                                       const struct ch_snapshot *snapshot)
{
	const struct ch_edges *edges = &snapshot->edges;
	uint32_t *cause = ch_alloc(snapshot->live.count, sizeof(*cause));
	CH_ARRAY(ch_block) queue = {0};
	for (ch_block block = 0; block < snapshot->live.count; block++) {
		uint32_t call = snapshot->sites.call_of_block[block];
		if (filter->by_call[call] && is_leaked_block(snapshot, block)) {
			cause[block] = call;
			CH_PUSH(&queue, block);
		}
	}
	for (size_t i = 0; i < queue.count; i++) {
		ch_block holder = queue.items[i];
		for (uint32_t edge = edges->first[holder]; edge < edges->first[holder + 1]; edge++) {
			ch_block held = edges->target[edge];
			if (!cause[held] && is_leaked_block(snapshot, held)) {
				cause[held] = cause[holder];
				CH_PUSH(&queue, held);
			}
		}
	}
	CH_ARRAY_RELEASE(&queue);
	return cause;
}

struct lister {
	struct ch_map sites; // 1 + the index, by call and row
	uint8_t *sampled;    // by row
	bool lacks_stacks;
};

static void list_portion(const struct filter *filter, struct lister *lister, uint32_t call,
                         const struct ch_portion *portion)
{
	struct ch_remainder *remainder = filter->remainder;
	uint32_t row = portion->row;
	struct ch_row_remainder *left = &remainder->rows[row];
	if (lister->sampled[row] < CH_SAMPLES)
		left->samples[lister->sampled[row]++] = portion->address;
	union ch_value *index = ch_map_at(&lister->sites, ch_key_pair(call, row));
	if (!index->number) {
		CH_PUSH(&remainder->sites, (struct ch_site_row){.call = call, .row = row + 1});
		index->number = remainder->sites.count;
	}
	ch_tally_add(&remainder->sites.items[index->number - 1].in_use, portion->tally);
	if (!call && filter->snapshot->sites.sampling_period) {
		ch_tally_add(&left->undecided, portion->tally);
		lister->lacks_stacks = true;
	}
}

static void list_remaining_blocks(const struct filter *filter, const struct ch_view *view,
                                  const uint32_t *cause)
{
	const struct ch_snapshot *snapshot = &view->snapshot;
	struct ch_remainder *remainder = filter->remainder;
	CH_AUTO_FREE uint8_t *sampled = ch_alloc(ch_snapshot_row_count(snapshot), sizeof(*sampled));
	struct lister lister = {.sampled = sampled};
	ch_portions portions = {0};
	for (ch_block block = 0; block < snapshot->live.count; block++) {
		if (cause[block] || !is_leaked_block(snapshot, block))
			continue;
		ch_view_split_block(view, block, &portions);
		CH_FOR_EACH (portion, &portions) {
			if (ch_has_blocks_left(&remainder->rows[portion->row]))
				list_portion(filter, &lister, snapshot->sites.call_of_block[block], portion);
		}
	}
	CH_ARRAY_RELEASE(&portions);
	ch_map_release(&lister.sites);
	// A block that was not sampled may have a suppressed stack, and hold any indirect leak.
	for (size_t i = 0; lister.lacks_stacks && i < snapshot->rows.count; i++) {
		if (ch_row_block_state(&snapshot->rows.items[i]) == CH_STATE_LEAKED_INDIRECT)
			remainder->rows[i].undecided = remainder->rows[i].tally;
	}
}

// Only malloc's blocks have stacks, so a slab goes or stays with all that lies in it.
static void suppress_by_blocks(struct filter *filter)
{
	CH_AUTO(ch_view) *view = ch_view_of_blocks(filter->snapshot, true);
	CH_AUTO_FREE uint32_t *cause = reach_from_suppressed(filter, &view->snapshot);
	ch_portions portions = {0};
	for (ch_block block = 0; block < view->snapshot.live.count; block++) {
		if (!cause[block])
			continue;
		ch_view_split_block(view, block, &portions);
		CH_FOR_EACH (portion, &portions) {
			if (ch_has_blocks_left(&filter->remainder->rows[portion->row]))
				suppress(filter, portion->row, portion->tally, filter->by_call[cause[block]]);
		}
	}
	CH_ARRAY_RELEASE(&portions);
	list_remaining_blocks(filter, view, cause);
}

// What the stacks of one group's blocks come to.
struct group {
	struct ch_suppression *of_direct; // one that matches a direct leak
	bool keeps_direct, loses_indirect;
};

static struct group *survey_groups(const struct filter *filter)
{
	const struct ch_snapshot *snapshot = filter->snapshot;
	struct group *groups = ch_alloc(snapshot->owners.count, sizeof(*groups));
	CH_FOR_EACH (site, &snapshot->sites.rows) {
		const struct ch_row *row = site->row ? ch_snapshot_row(snapshot, site->row - 1) : NULL;
		if (!row || row->objects || !ch_state_is_leaked(row->state))
			continue;
		struct group *group = &groups[filter->remainder->rows[site->row - 1].group];
		struct ch_suppression *match = filter->by_call[site->call];
		if (row->state == CH_STATE_LEAKED_INDIRECT)
			group->loses_indirect |= match != NULL;
		else if (match)
			group->of_direct = group->of_direct ?: match;
		else
			group->keeps_direct = true;
	}
	return groups;
}

static void suppress_by_totals(struct filter *filter)
{
	const struct ch_snapshot *snapshot = filter->snapshot;
	struct ch_remainder *remainder = filter->remainder;
	CH_AUTO_FREE struct group *groups = survey_groups(filter);
	CH_FOR_EACH (site, &snapshot->sites.rows) {
		struct ch_row_remainder *left = site->row ? &remainder->rows[site->row - 1] : NULL;
		if (!left || !ch_has_blocks_left(left))
			continue;
		const struct group *group = &groups[left->group];
		struct ch_suppression *match = filter->by_call[site->call]
		                                   ?: group->keeps_direct ? NULL
		                                                          : group->of_direct;
		if (match) {
			suppress(filter, site->row - 1, site->in_use, match);
			continue;
		}
		CH_PUSH(&remainder->sites, *site);
		// A direct leak may stand for a cycle, and so be held by the others of its group.
		if (ch_snapshot_row(snapshot, site->row - 1)->state == CH_STATE_LEAKED_INDIRECT ||
		    group->loses_indirect)
			ch_tally_add(&left->undecided, site->in_use);
	}
}

static void suppress_by_stack(struct filter *filter)
{
	const struct ch_snapshot *snapshot = filter->snapshot;
	if (snapshot->edges.first && snapshot->sites.call_of_block &&
	    ch_stack_suppression_needs_graph(snapshot)) {
		suppress_by_blocks(filter);
	} else if (!snapshot->sites.sampling_period) {
		suppress_by_totals(filter);
	} else {
		// The totals of sampled sites are estimates, and no leak is excused on an estimate.
		list_sites_of_remaining_rows(filter);
		for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++)
			filter->remainder->rows[i].undecided = filter->remainder->rows[i].tally;
	}
}

struct ch_remainder *ch_remainder_create(const struct ch_snapshot *snapshot,
                                         ch_suppressions *suppressions)
{
	struct ch_remainder *remainder = CH_NEW(struct ch_remainder);
	remainder->rows = ch_alloc(ch_snapshot_row_count(snapshot), sizeof(*remainder->rows));
	if (!ch_totals_of(snapshot).has_verdict)
		return remainder;
	start_with_all_leaks(snapshot, remainder);
	CH_AUTO_FREE struct ch_suppression **by_call = ch_match_stacks(snapshot, suppressions);
	struct filter filter = {snapshot, suppressions, remainder, by_call, {0}};
	for (size_t i = 0; suppressions->count && i < ch_snapshot_row_count(snapshot); i++) {
		if (ch_has_blocks_left(&remainder->rows[i]) || remainder->rows[i].pooled.count)
			suppress_by_name(&filter, i);
	}
	ch_map_release(&filter.by_name);
	if (by_call)
		suppress_by_stack(&filter);
	else
		list_sites_of_remaining_rows(&filter);
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++)
		ch_tally_add(&remainder->undecided, remainder->rows[i].undecided);
	return remainder;
}

void ch_remainder_destroy(struct ch_remainder *remainder)
{
	if (!remainder)
		return;
	free(remainder->rows);
	CH_ARRAY_RELEASE(&remainder->sites);
	ch_map_release(&remainder->heads);
	free(remainder);
}

bool ch_stack_suppression_needs_graph(const struct ch_snapshot *snapshot)
{
	const struct ch_sites *sites = &snapshot->sites;
	CH_FOR_EACH (row, &snapshot->rows) {
		if (row->state == CH_STATE_LEAKED_INDIRECT ||
		    (row->state == CH_STATE_LEAKED && sites->sampling_period))
			return sites->is_known;
	}
	return false;
}
