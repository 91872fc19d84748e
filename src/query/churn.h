// Telling growth from the ups and downs of a busy heap, when there are only two snapshots.
#pragma once

#include "src/query/diff.h"

struct ch_churn {
	double gained, lost; // bytes, over all owners
	double lost_blocks;  // over all sizes, which shows turnover within one owner too
	double slack;        // the most free bytes that either input has in used pages
	bool is_reuse;       // the heap grew mostly into memory that it had used before
};

struct ch_churn ch_churn_of(const struct ch_diff *diff, const struct ch_snapshot *const *snapshots);

// Why the suspect's growth may be noise, if it may.
enum ch_reason ch_churn_doubt(const struct ch_churn *churn, const struct ch_diff *diff,
                              const struct ch_suspect *suspect);
