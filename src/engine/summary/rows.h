// Adding up the classes of blocks, slabs and objects into a snapshot's rows.
#pragma once

#include "src/engine/own/ownership.h"

// What the files that make the tally share.
struct ch_tallier {
	struct ch_ownership *ownership;
	struct ch_snapshot *snapshot;
	uint32_t *owner_of_node; // 0 until it is needed
	size_t node_count;
	struct ch_map owners; // by parent and label
};

// The snapshot's owner for the node.
uint32_t ch_owner_of_node(struct ch_tallier *tallier, const struct ch_owner_node *node);

// Fills in the rows and the sizes and, if the snapshot has a `row` column, that and the slabs.
void ch_add_rows(struct ch_tallier *tallier, unsigned jobs);
