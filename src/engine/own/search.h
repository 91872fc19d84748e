// The search that gives the vertices of a subgraph their classes, always by the best edge that
// leaves those which have one.
#pragma once

#include "src/engine/own/ownership.h"
#include "src/engine/own/subgraph.h"

struct ch_search;

struct ch_search *ch_search_create(struct ch_ownership *ownership,
                                   const struct ch_subgraph *subgraph);
// Writes the classes to the graph, and counts their blocks.
void ch_search_finish(struct ch_search *search);

// Vertices go by their indexes in the subgraph. One that has a class keeps it.
void ch_search_start_at(struct ch_search *search, uint32_t vertex, uint32_t class);
// Goes on until no edge is left. Returns how many blocks have been given a class so far.
size_t ch_search_run(struct ch_search *search);
bool ch_search_has(const struct ch_search *search, uint32_t vertex);
// Of a vertex that has one.
uint32_t ch_search_class(const struct ch_search *search, uint32_t vertex);
// The strongest rank that leads to the vertex.
enum ch_rank ch_search_strongest(const struct ch_search *search, uint32_t vertex);
