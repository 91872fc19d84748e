// The bytes of a snapshot by type and by owner, summed once so that each budget rule is a look-up.
#pragma once

#include "src/query/leaks.h"

struct ch_amounts {
	uint64_t blocks, live;
	uint64_t in_flight;         // of `live`
	uint64_t leaked, undecided; // as `total` and `undecided` of ch_leaks
};

struct ch_measures;

// `leaks` may be NULL, and then nothing is suppressed. Both must outlive the result.
struct ch_measures *ch_measures_create(const struct ch_snapshot *snapshot,
                                       const struct ch_leaks *leaks);
void ch_measures_destroy(struct ch_measures *measures);
CH_DEFINE_AUTO(ch_measures)

struct ch_amounts ch_measure_all(const struct ch_measures *measures);
// These choose the same blocks as the globs of ch_filter.
struct ch_amounts ch_measure_type(struct ch_measures *measures, const char *glob);
struct ch_amounts ch_measure_owner(struct ch_measures *measures, const char *glob);
