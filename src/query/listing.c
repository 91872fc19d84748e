#include "src/query/listing.h"

static bool has_state(const struct ch_row *row, enum ch_state_choice choice)
{
	return choice == CH_LIST_LIVE || (choice == CH_LIST_LEAKED && ch_state_is_leaked(row->state)) ||
	       (choice == CH_LIST_REACHABLE && row->state == CH_STATE_REACHABLE) ||
	       (choice == CH_LIST_UNKNOWN && row->state == CH_STATE_UNKNOWN);
}

struct ch_listing *ch_listing_create(const struct ch_snapshot *snapshot, enum ch_state_choice state,
                                     struct ch_filter filter)
{
	struct ch_listing *listing = CH_NEW(struct ch_listing);
	listing->snapshot = snapshot;
	if (state == CH_LIST_FREE)
		return listing;
	listing->rows = ch_filter_rows(snapshot, filter);
	for (size_t i = 0; i < snapshot->rows.count; i++)
		listing->rows[i] &= has_state(&snapshot->rows.items[i], state);
	return listing;
}

void ch_listing_destroy(struct ch_listing *listing)
{
	if (!listing)
		return;
	free(listing->rows);
	free(listing);
}
