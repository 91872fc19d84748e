#include "src/query/listing.h"

#include "src/query/new_blocks.h"

static bool has_state(const struct ch_row *row, enum ch_state_choice choice)
{
	return choice == CH_LIST_LIVE || (choice == CH_LIST_LEAKED && ch_state_is_leaked(row->state)) ||
	       (choice == CH_LIST_REACHABLE && row->state == CH_STATE_REACHABLE) ||
	       (choice == CH_LIST_UNKNOWN && row->state == CH_STATE_UNKNOWN);
}

struct ch_listing *ch_listing_create(const struct ch_snapshot *snapshot, enum ch_state_choice state,
                                     struct ch_filter filter, bool is_of_objects)
{
	struct ch_listing *listing = CH_NEW(struct ch_listing);
	listing->snapshot = snapshot;
	if (state == CH_LIST_FREE)
		return listing;
	listing->is_of_objects = is_of_objects;
	listing->view =
	    is_of_objects ? ch_view_of_objects(snapshot) : ch_view_of_blocks(snapshot, false);
	listing->rows = ch_filter_rows(snapshot, filter);
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++)
		listing->rows[i] &= has_state(ch_snapshot_row(snapshot, i), state);
	return listing;
}

struct ch_error *ch_listing_keep_new(struct ch_listing *listing, const struct ch_snapshot *old)
{
	const struct ch_snapshot *new =
	    listing->is_of_objects ? listing->snapshot : &listing->view->snapshot;
	const char *obstacle = ch_new_blocks_obstacle(old, new);
	if (obstacle)
		return ch_error_create(CH_ERROR_MISSING, "the new blocks cannot be known: %s", obstacle);
	CH_AUTO(ch_view) *view =
	    listing->is_of_objects ? ch_view_of_objects(old) : ch_view_of_blocks(old, false);
	listing->is_new = ch_new_blocks_flag(&view->snapshot, &listing->view->snapshot);
	return NULL;
}

void ch_listing_destroy(struct ch_listing *listing)
{
	if (!listing)
		return;
	free(listing->rows);
	free(listing->is_new);
	ch_view_destroy(listing->view);
	free(listing);
}
