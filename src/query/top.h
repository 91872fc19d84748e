// The result of `top`: the heap as one ranked table.
#pragma once

#include "base/error.h"
#include "src/query/groups.h"
#include "src/query/views.h"

struct ch_top_query {
	enum ch_key key;
	struct ch_site_view sites;
	bool by_waste;  // for any key but the size and the site
	bool by_blocks; // for the site
	bool by_root;   // for the owner: whole variables, each with all that lies beneath it
};

struct ch_top {
	const struct ch_snapshot *snapshot;
	struct ch_top_query query;
	struct ch_groups *groups;    // NULL by site
	struct ch_site_table *sites; // NULL by any other key
	// Of the pools outside malloc. NULL if there are none, and by size or site.
	struct ch_groups *outside;
	struct ch_view *outside_view;
};

// The key to group by when none is asked for: the site if any is a heap profile, or else `usual`.
enum ch_key ch_key_default(const struct ch_snapshot *const *snapshots, size_t count,
                           enum ch_key usual);

// An error unless the snapshot can be grouped by the key. `needs_types` is for a query that also
// asks about types or waste.
struct ch_error *ch_key_check(const struct ch_snapshot *snapshot, enum ch_key key,
                              struct ch_site_view view, bool needs_types);

// The snapshot must outlive the result.
struct ch_top *ch_top_create(const struct ch_snapshot *snapshot, struct ch_top_query query);

void ch_top_destroy(struct ch_top *top);
CH_DEFINE_AUTO(ch_top)
