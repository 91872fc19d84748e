// Some of the graph's vertices, and the edges among them in compressed sparse rows.
#pragma once

#include "src/engine/model/graph.h"

struct ch_row_edge {
	uint32_t target, kind;
};

struct ch_subgraph {
	uint64_t *members; // a bit for each vertex of the graph
	uint32_t *before;  // how many members come before each word of those bits
	uint32_t count;
	uint32_t blocks;     // how many of the members are blocks; they come first
	ch_vertex *vertices; // ascending; edges use their indexes
	uint32_t *first;     // vertex V has the edges from first[V] to first[V + 1]
	struct ch_row_edge *edges;
	uint32_t *reference; // by edge, if the graph has references
};

// With no members yet.
void ch_subgraph_init(struct ch_subgraph *subgraph, const struct ch_graph *graph);
void ch_subgraph_add_unreached(struct ch_subgraph *subgraph, const struct ch_graph *graph,
                               unsigned jobs);
// Numbers the members and collects their edges. To save memory, it takes every edge that leads to
// a member off the graph's list.
void ch_subgraph_build(struct ch_subgraph *subgraph, struct ch_graph *graph, unsigned jobs);
void ch_subgraph_release(struct ch_subgraph *subgraph);

static inline bool ch_subgraph_has(const struct ch_subgraph *subgraph, ch_vertex vertex)
{
	return subgraph->members[vertex / 64] >> vertex % 64 & 1;
}

static inline void ch_subgraph_add(struct ch_subgraph *subgraph, ch_vertex vertex)
{
	subgraph->members[vertex / 64] |= UINT64_C(1) << vertex % 64;
}

static inline uint32_t ch_subgraph_index(const struct ch_subgraph *subgraph, ch_vertex vertex)
{
	uint64_t lower = subgraph->members[vertex / 64] & ((UINT64_C(1) << vertex % 64) - 1);
	return subgraph->before[vertex / 64] + __builtin_popcountll(lower);
}
