// How the memory of the whole process changed from the first of several snapshots to the last.
#pragma once

#include "base/model/snapshot.h"

struct ch_extent_delta {
	int64_t mapped, used;
};

// Parts that do not overlap, and add up to the whole.
enum ch_memory_part {
	CH_PART_LIVE,
	CH_PART_FREE, // with what the allocator caches
	CH_PART_OVERHEAD,
	CH_PART_UNWALKED,
	CH_PART_STACKS,
	CH_PART_ANONYMOUS,
	CH_PART_SHARED,
	CH_PART_FILES, // without shared memory
	CH_PART_COUNT,
};

struct ch_footprint {
	bool is_known;                  // every snapshot has an account; if not, the rest is zero
	bool has_used;                  // every account tells used bytes, and shared memory from files
	bool is_mixed;                  // they do not all count the same bytes as used
	struct ch_extent before, after; // all but reserved address space
	struct ch_extent_delta total, uses[CH_USE_COUNT], parts[CH_PART_COUNT];
};

struct ch_footprint ch_footprint_of(const struct ch_snapshot *const *snapshots, size_t count);

struct ch_extent ch_part_extent(const struct ch_account *account, enum ch_memory_part part);

// The used bytes of the whole process, or 0 if they are not known.
uint64_t ch_used_by_process(const struct ch_snapshot *snapshot);
