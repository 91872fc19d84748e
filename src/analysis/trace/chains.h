// The intrusive lists and trees that a struct has links for, and which of them own it.
#pragma once

#include "src/analysis/trace/tracer.h"

// All the lists or trees that use one link member of one struct.
struct ch_chain {
	const struct ch_type *type;
	uint64_t length;   // the forward pointers seen in this pass, one for each element
	enum ch_rank rank; // of its links; CH_RANK_NONE until one is seen to lead to its like
	bool is_partial;   // it has some elements of the type, and another chain has them all
};

struct ch_chain *ch_chain_at(struct ch_tracer *tracer, const struct ch_type *type, uint64_t offset);

// For the heads and links of <sys/queue.h> and its like, which point to whole elements. The layout
// of a head's slot is the name of its pointer.
ch_slot_scanner ch_scan_chained;

// After a pass, and before the sites' records are cleared: a partial chain, such as an LRU list
// beside a hash table, becomes as weak as a single pointer.
void ch_weigh_chains(struct ch_tracer *tracer);
