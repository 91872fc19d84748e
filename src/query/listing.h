// The result of `list`. Blocks are too many to copy, so it only says which rows are chosen.
#pragma once

#include "base/error.h"
#include "src/query/tree.h"
#include "src/query/views.h"

enum ch_state_choice {
	CH_LIST_LIVE,
	CH_LIST_REACHABLE,
	CH_LIST_LEAKED,
	CH_LIST_UNKNOWN,
	CH_LIST_FREE,
};

struct ch_listing {
	const struct ch_snapshot *snapshot;
	struct ch_view *view; // its `live` is what the rows are chosen from
	bool is_of_objects;
	bool *rows;   // a flag for each row of the snapshot; NULL to list the free blocks
	bool *is_new; // a flag for each block of the view; NULL to list old ones too
};

// The snapshot must outlive the result. It lists malloc's blocks, or pools' objects. Free blocks
// are not filtered.
struct ch_listing *ch_listing_create(const struct ch_snapshot *snapshot, enum ch_state_choice state,
                                     struct ch_filter filter, bool is_of_objects);

// Leaves out the live blocks that the earlier snapshot has too: see new_blocks.h.
struct ch_error *ch_listing_keep_new(struct ch_listing *listing, const struct ch_snapshot *old);

void ch_listing_destroy(struct ch_listing *listing);
CH_DEFINE_AUTO(ch_listing)
