// Shorthand for the tests of one rule each. Criterion gives every test a process of its own.
#pragma once

#include "tests/unit/engine/sketch.h"

#include <criterion/criterion.h>

static struct sketch heap;

static inline void release_heap(void)
{
	sketch_release(&heap);
}

static inline uint32_t global(const char *name)
{
	return sketch_root(&heap, name, CH_BAND_GLOBAL);
}

static inline uint32_t block(const char *type)
{
	return sketch_block(&heap, type, 32);
}

static inline struct ch_edge_kind *edge(uint32_t source, const char *path, enum ch_rank rank,
                                        uint32_t target)
{
	return sketch_edge(&heap, source, path, rank, target);
}

// A new block, and an edge to it.
static inline uint32_t held(uint32_t source, const char *path, enum ch_rank rank, const char *type)
{
	uint32_t target = block(type);
	edge(source, path, rank, target);
	return target;
}

// The heap is laid out in several ways, so that no test passes by the luck of one order.
static inline struct sketch_result result_of(uint32_t vertex)
{
	sketch_solve(&heap, 0, false);
	struct sketch_result first = heap.results[vertex];
	for (uint64_t seed = 1; seed < 8; seed++) {
		sketch_solve(&heap, seed, seed % 2);
		cr_assert(sketch_agree(&heap.results[vertex], &first), "block %u, seed %d", vertex,
		          (int)seed);
	}
	return first;
}

static inline const char *owner_of(uint32_t vertex)
{
	return ch_names_text(&heap.names, result_of(vertex).path);
}

#define EXPECT_OWNER(vertex, path)                                                                 \
	cr_expect_str_eq(owner_of(vertex), path, "the owner is %s", owner_of(vertex))
