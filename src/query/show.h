// The result of `show`: what an address is, with the pointers from it and to it.
#pragma once

#include "src/engine/contents.h"
#include "src/engine/inspect.h"
#include "src/query/mixed_tally.h"
#include "src/query/paths.h"

struct ch_show {
	const struct ch_snapshot *snapshot;
	uint64_t address;
	struct ch_inspection *inspection;
	const struct ch_snapshot_slab *slab; // that the address lies in, or NULL
	// These are empty unless the address is in a live block.
	ch_edge_list referrers;
	uint32_t first_reference, reference_count; // a range of edges
};

// False for an analysis that holds only a snapshot.
bool ch_can_show(const struct ch_analysis *analysis);

// The analysis must have edges, be ready for ch_inspect, and outlive the result.
struct ch_show *ch_show_create(struct ch_analysis *analysis, uint64_t address, size_t most_fields);
struct ch_show *ch_show_create_with(struct ch_analysis *analysis, uint64_t address,
                                    struct ch_inspect_options options);

void ch_show_destroy(struct ch_show *show);
CH_DEFINE_AUTO(ch_show)
