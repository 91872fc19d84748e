#include "src/query/totals.h"

#include <string.h>

const char *const ch_debug_names[CH_DEBUG_STATUS_COUNT] = {
    [CH_DEBUG_NOT_LOADED] = NULL,     [CH_DEBUG_MISSING] = "missing",
    [CH_DEBUG_MISMATCH] = "mismatch", [CH_DEBUG_SYMBOLS] = "symbols",
    [CH_DEBUG_DWARF] = "dwarf",
};

bool ch_row_is_in_flight(const struct ch_snapshot *snapshot, const struct ch_row *row)
{
	if (ch_row_block_state(row) != CH_STATE_UNKNOWN)
		return false;
	const struct ch_owner *top = &snapshot->owners.items[row->owner];
	while (top->parent)
		top = &snapshot->owners.items[top->parent];
	return strcmp(ch_snapshot_text(snapshot, top->label), CH_GROUP_IN_FLIGHT) == 0;
}

static void add_pools(const struct ch_snapshot *snapshot, struct ch_totals *totals)
{
	totals->knows_pools = totals->has_blocks && !snapshot->predates_pools;
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++) {
		const struct ch_row *row = ch_snapshot_row(snapshot, i);
		ch_tally_add(&totals->pooled, ch_objects_of_row(row));
		if (ch_state_is_leaked(row->state))
			ch_tally_add(&totals->pooled_leaked, ch_objects_of_row(row));
		if (i >= snapshot->rows.count) {
			ch_tally_add(&totals->pooled_outside, ch_objects_of_row(row));
			ch_mixed_add(&totals->outside, ch_mixed_of_row(row));
		}
	}
}

struct ch_totals ch_totals_of(const struct ch_snapshot *snapshot)
{
	struct ch_totals totals = {.has_blocks = snapshot->allocators.count > 0};
	totals.kind = ch_profile_kind_of(&snapshot->warnings);
	totals.has_heap = totals.has_blocks || (snapshot->sites.is_profile && !totals.kind);
	totals.has_verdict = totals.has_blocks && snapshot->complete;
	CH_FOR_EACH (row, &snapshot->sites.rows) {
		ch_tally_add(&totals.allocated, row->allocated);
		if (snapshot->sites.is_profile)
			ch_tally_add(&totals.measured, row->in_use);
	}
	if (totals.has_heap)
		totals.live = totals.measured;
	CH_FOR_EACH (allocator, &snapshot->allocators) {
		ch_tally_add(&totals.free, allocator->cached);
		ch_tally_add(&totals.free, allocator->free);
	}
	CH_FOR_EACH (row, &snapshot->rows) {
		ch_tally_add(&totals.live, row->tally);
		totals.waste += row->waste;
		if (row->type)
			ch_tally_add(&totals.typed, row->tally);
		if (ch_state_is_leaked(ch_row_block_state(row)))
			ch_tally_add(&totals.leaked, row->tally);
		if (ch_row_block_state(row) == CH_STATE_UNKNOWN)
			ch_tally_add(&totals.unreached, row->tally);
		if (ch_row_is_in_flight(snapshot, row))
			ch_tally_add(&totals.in_flight, row->tally);
	}
	add_pools(snapshot, &totals);
	return totals;
}

const char *ch_state_name(enum ch_state state)
{
	if (ch_state_is_leaked(state))
		return "leaked";
	return state == CH_STATE_REACHABLE ? "reachable" : "unknown";
}

const char *ch_row_type(const struct ch_snapshot *snapshot, const struct ch_row *row)
{
	return row->type ? ch_snapshot_text(snapshot, row->type) : "?";
}

const char *ch_owner_name(const struct ch_snapshot *snapshot, uint32_t owner, struct ch_text *path)
{
	ch_owner_path(snapshot, owner, path);
	if (!path->length)
		ch_text_add(path, "?");
	return ch_text_string(path);
}

int ch_compare_largest(struct ch_tally a, const char *a_name, struct ch_tally b, const char *b_name)
{
	if (a.bytes != b.bytes)
		return CH_COMPARE(b.bytes, a.bytes);
	return a.count != b.count ? CH_COMPARE(b.count, a.count) : strcmp(a_name, b_name);
}
