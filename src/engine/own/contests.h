// What the edges that lead to one vertex say of each other. These are sums and minima, so threads
// may take the edges in any order.
#pragma once

#include "src/engine/own/subgraph.h"

// The strongest rank that leads to each vertex of the subgraph, for the caller to free.
uint8_t *ch_strongest_ranks(const struct ch_graph *graph, const struct ch_subgraph *subgraph,
                            const uint8_t *ranks, unsigned jobs);

struct ch_member_stats {
	uint64_t all;
	uint64_t borrowed; // lead to what a stronger edge holds, or the same member elsewhere
	uint64_t chained;  // of those, to an element of a chain
	uint64_t shared;   // to what another edge of the same rank holds too
};

struct ch_contests {
	const struct ch_graph *graph;
	const struct ch_subgraph *contested;
	const uint8_t *ranks; // by kind
	const uint32_t
	    *members; // by kind: its number from 1, or 0 for an edge that is no plain pointer
	size_t member_count;
};

// Adds to all but the first of each member's counts.
void ch_count_contests(const struct ch_contests *contests, unsigned jobs,
                       struct ch_member_stats *stats);
