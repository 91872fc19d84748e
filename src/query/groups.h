// The live heap as a flat table. Every live block is in exactly one group.
#pragma once

#include "src/query/sites.h"

enum ch_key {
	CH_KEY_TYPE,
	CH_KEY_OWNER,
	CH_KEY_SIZE,
	CH_KEY_MODULE,
	CH_KEY_THREAD,
	CH_KEY_SITE, // it gives no groups unless the snapshot has sites
	CH_KEY_POOL,
	CH_KEY_COUNT,
};

// By key, then NULL.
extern const char *const ch_key_names[CH_KEY_COUNT + 1];

struct ch_group {
	const char *name; // the same in any run of the program
	struct ch_tally tally;
	uint64_t objects; // of pools; the tally has their bytes
	uint64_t waste;
	const struct ch_row *largest; // of its rows; NULL by size and by site
	uint32_t owner;               // by owner, the one that it is named after
};

struct ch_groups {
	CH_ARRAY(struct ch_group) list; // the largest first
	bool has_objects;
	struct ch_names names;
};

// The snapshot must outlive the result.
struct ch_groups *ch_groups_create(const struct ch_snapshot *snapshot, enum ch_key key);
// By the function or the line that allocated.
struct ch_groups *ch_groups_of_sites(const struct ch_snapshot *snapshot, struct ch_site_view view);
// By whole variables, each with all that lies beneath it.
struct ch_groups *ch_groups_of_roots(const struct ch_snapshot *snapshot);
void ch_groups_destroy(struct ch_groups *groups);
CH_DEFINE_AUTO(ch_groups)

// Drops the groups that waste nothing, and puts the most wasteful first.
void ch_groups_rank_by_waste(struct ch_groups *groups);
