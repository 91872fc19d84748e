// What lies beneath the suspects of the heap: types, libraries, sites, and lines of source.
#pragma once

#include "src/query/diff.h"

// Bytes that a suspect gained, by what is known of them.
struct ch_evidence {
	double gain;
	double by_confidence[CH_CONFIDENCE_COUNT], by_doubt[CH_DOUBT_COUNT];
	double untyped;
	double untyped_own;    // of those, what no member beneath the suspect holds
	double indirect_leaks; //
	double moved_in;       // from other owners, and no part of the gain
	const char *module;    // whose variable or code holds the blocks, or empty
};

// By node of the diff's tree: 1 + the suspect that it lies in, or 0. Release it with free().
uint32_t *ch_suspects_by_node(const struct ch_diff *diff);

// Fills in `grew`, `library`, `site` and `source` of the diff's suspects, which must all be of the
// heap. Returns the evidence for each; release it with free().
struct ch_evidence *ch_gather_evidence(struct ch_diff *diff,
                                       const struct ch_snapshot *const *snapshots,
                                       struct ch_site_view view);
