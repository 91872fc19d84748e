// The references between blocks, as a snapshot keeps them.
#pragma once

#include "src/engine/own/ownership.h"

// Uses up the graph's references. Each `via` is the id of a node of the ownership's tree.
void ch_collect_edges(struct ch_ownership *ownership, struct ch_edges *edges);
