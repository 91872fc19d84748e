// Snapshots built by hand, and scratch files, for the suites of reports and of the snapshot file.
#pragma once

#include "base/model/snapshot.h"

#include <criterion/criterion.h>

#define ASSERT_OK(call)                                                                            \
	do {                                                                                           \
		struct ch_error *error_ = (call);                                                          \
		cr_assert_null(error_, "%s", error_ ? error_->message : "");                               \
	} while (0)

// Asserts that there is an error whose message holds the words, and releases it.
struct ch_error;
void assert_fails(struct ch_error *error, const char *words);

// Complete, with one allocator and no blocks.
struct ch_snapshot *model_create(void);
// The owner at a path of labels joined by `/`, made if need be. "stack" and "(leaked)" are groups,
// and "[]" is elements.
uint32_t model_owner(struct ch_snapshot *model, const char *path);
// Adds a row of `count` reachable blocks of one size. Valid until the next is added.
struct ch_row *model_add(struct ch_snapshot *model, const char *path, const char *type,
                         uint64_t count, uint64_t size);

struct model_edge {
	uint32_t source, target; // the source `block_count` is the roots
};

// Blocks of 16 bytes. The edges must be ordered by source. Owners are given breadth first, and
// each block that is still without one then heads a leak.
struct ch_snapshot *model_graph(size_t block_count, const struct model_edge *edges, size_t count);

// Seeded, and the same everywhere.
uint32_t model_random(uint64_t *state, uint32_t limit);

// As a suite's `.init` and `.fini`: each test then runs in an empty folder of its own.
void scratch_enter(void);
void scratch_leave(void);
void scratch_write(const char *path, const void *bytes, size_t size);
void scratch_read(const char *path, struct ch_text *bytes);
