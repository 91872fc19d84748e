// Leaked blocks in groups, less those that the user has chosen to ignore.
#pragma once

#include "src/query/mixed_tally.h"
#include "src/query/remainder.h"
#include "src/query/sites.h"

struct ch_leak_part {
	const char *type;
	struct ch_mixed_tally tally; // of blocks, or else of objects
};

struct ch_leak {
	const char *name;
	const char *type;                        // of its direct blocks; NULL when not known
	struct ch_tally direct, indirect, total; // of malloc's blocks
	struct ch_tally pooled; // its objects; `total` has their bytes only if their slabs are leaked
	uint64_t samples[CH_SAMPLES];        // the lowest direct blocks, then zeros
	CH_ARRAY(struct ch_leak_part) holds; // the indirect blocks by type, the largest first
};

struct ch_leaks {
	CH_ARRAY(struct ch_leak) groups;                 // the largest first; none without a verdict
	struct ch_tally direct, indirect, total, pooled; // of the groups
	struct ch_tally suppressed;
	struct ch_tally undecided; // of the total, what a fuller input might suppress
	struct ch_remainder *remainder;
	struct ch_names sites;
};

// The groups of what ch_remainder_create leaves. The snapshot must outlive the result.
struct ch_leaks *ch_leaks_create(const struct ch_snapshot *snapshot, ch_suppressions *suppressions);
// Replaces the groups with the sites that allocated the same blocks. These hold no parts.
void ch_leaks_group_by_site(struct ch_leaks *leaks, const struct ch_snapshot *snapshot,
                            struct ch_site_view view);
void ch_leaks_destroy(struct ch_leaks *leaks);
CH_DEFINE_AUTO(ch_leaks)
