// Sums over the account of a process's memory, and over what its allocators keep unused.
#pragma once

#include "base/model/snapshot.h"

enum {
	CH_ALL_ALLOCATORS = -1
};

// The uses within the heap are not known unless a heap was read.
bool ch_use_is_known(const struct ch_snapshot *snapshot, enum ch_use use);

// All but the reserved address space.
struct ch_extent ch_account_total(const struct ch_account *account);

enum ch_use ch_account_largest_use(const struct ch_account *account);
enum ch_use ch_account_most_used(const struct ch_account *account);

// The region that takes over half of the use's used bytes, or of its mapped ones; or NULL.
const struct ch_region *ch_account_leading_region(const struct ch_account *account, enum ch_use use,
                                                  bool by_used);

// Of cached and free blocks.
uint64_t ch_used_free_bytes(const struct ch_account *account);

// Of the allocator with this index, or of CH_ALL_ALLOCATORS.
struct ch_usage ch_usage_total(const struct ch_snapshot *snapshot, int64_t allocator);

// The bytes that the allocators keep unused, or 0 if those are too few to mention.
uint64_t ch_notable_unused_bytes(const struct ch_snapshot *snapshot);
