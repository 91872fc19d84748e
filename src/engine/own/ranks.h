// What the edges of a member have in common over the whole heap, where one edge says too little.
#pragma once

#include "src/engine/own/subgraph.h"

// The rank of each kind of edge, for the caller to free. `contested` has every vertex that more
// than one edge leads to. `is_tied` is set for the kinds of a chain that has the same elements
// as another.
uint8_t *ch_learn_ranks(const struct ch_graph *graph, const struct ch_subgraph *contested,
                        bool *is_tied, unsigned jobs);
