// Strongly connected components of a graph in compressed sparse rows.
#pragma once

#include <stdint.h>

// Vertex V has the edges from first[V] to first[V + 1]. Returns, for each vertex, a number below
// `count` that the vertices of its component share. The caller frees it.
uint32_t *ch_components(uint32_t count, const uint32_t *first, const uint32_t *target,
                        unsigned jobs);
