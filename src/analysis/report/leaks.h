// Leaked blocks in groups, less those that the user has chosen to ignore.
#pragma once

#include "base/error.h"
#include "src/analysis/report/sites.h"

#define CH_WARNING_UNUSED_SUPPRESSION "unused-suppression"

struct ch_suppression {
	char *pattern;
	const char *path; // of its file
	unsigned line;
	bool is_used;
	struct ch_tally suppressed; // what it was the first to match
};

typedef CH_ARRAY(struct ch_suppression) ch_suppressions;

// Appends a file's patterns: a glob on each line, with or without `leak:` before it.
// The path must outlive them.
struct ch_error *ch_suppressions_read(const char *path, ch_suppressions *suppressions);
void ch_suppressions_release(ch_suppressions *suppressions);

struct ch_leak_part {
	const char *type;
	struct ch_tally tally;
};

struct ch_leak {
	const char *name;
	const char *type; // of its direct blocks; NULL when not known
	struct ch_tally direct, indirect, total;
	uint64_t samples[CH_SAMPLES];        // the lowest direct blocks, then zeros
	CH_ARRAY(struct ch_leak_part) holds; // the indirect blocks by type, the largest first
};

struct ch_leaks {
	CH_ARRAY(struct ch_leak) groups;         // the largest first; none without a verdict
	struct ch_tally direct, indirect, total; // of the groups
	struct ch_tally suppressed;
	bool *suppressed_rows; // a flag for each row of the snapshot
	struct ch_names sites;
};

// A pattern that matches a group's name or type suppresses the group with all that it holds; one
// that matches the type of other blocks suppresses just those. The snapshot must outlive the
// result.
struct ch_leaks *ch_leaks_create(const struct ch_snapshot *snapshot, ch_suppressions *suppressions);
// Replaces the groups with the sites that allocated the same blocks. These hold no parts.
void ch_leaks_group_by_site(struct ch_leaks *leaks, const struct ch_snapshot *snapshot,
                            struct ch_site_view view);
void ch_leaks_destroy(struct ch_leaks *leaks);
CH_DEFINE_AUTO(ch_leaks)
