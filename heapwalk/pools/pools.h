// Finds the pools whose structure coreheap knows.
#pragma once

#include "base/model/heap.h"
#include "base/model/pools.h"
#include "base/model/process.h"

// What the walkers may ask of the program's binaries, which this layer cannot read.
struct ch_pool_symbols {
	void *context;
	// Reads from the dump or, for read-only data that it lacks, from the binary.
	bool (*read)(void *context, uint64_t address, size_t size, void *out);
};

void ch_pools_walk(const struct ch_process *process, const struct ch_heap *heap,
                   const struct ch_pool_symbols *symbols, struct ch_pools *pools,
                   ch_warnings *warnings);
