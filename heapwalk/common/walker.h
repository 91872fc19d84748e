// The contract between heapwalk.c and the walker of one allocator.
#pragma once

#include "base/model/heap.h"
#include "base/model/process.h"
#include "base/progress.h"
#include "heapwalk/common/samples.h"

// The blocks of one stretch of memory, by address. Stretches do not overlap, and come in any order.
struct ch_stretch {
	struct ch_blocks live, free;
};

struct ch_walk {
	const struct ch_process *process;
	unsigned jobs;
	struct ch_progress *progress;
	bool keeps_doubtful;    // see heapwalk.h
	const ch_ranges *taken; // managed by the allocators walked so far; normalized
	// Any table may refer to memory that the dump lacks. It starts as the process's `partial`. A
	// walker whose checks span the whole heap sets it on finding that a part of that is missing.
	bool lacks_memory;

	// The walker's results. heapwalk.c names the allocator before the walk. After it, it sets the
	// live tally and normalizes the ranges. The walker pushes one of the allocator's `runs` for
	// each slab, large block and stretch of free pages, so that `frag` can say where free bytes
	// lie.
	struct ch_allocator allocator;
	CH_ARRAY(struct ch_stretch) stretches;
	bool partial; // blocks may be missing; report.h sets it, and says why
	ch_warnings *warnings;
	ch_findings *findings; // heapwalk.c warns of these
	struct ch_samples *samples;
	char **abort_message;
	struct ch_arena *arena; // for their messages
};

// ch_parallel_for, for the tasks that list blocks. It shows how many are done.
void ch_walk_in_parallel(const struct ch_walk *walk, size_t count,
                         void (*task)(void *context, size_t index), void *context);

// Whether the module's file name starts so; never, for NULL. A name may decide what to warn of, but
// never what is a block: an allocator can be linked into any module.
bool ch_module_is_named(const struct ch_module *module, const char *prefix);
// The first module with such a name, or NULL.
const struct ch_module *ch_find_named_module(const struct ch_process *process, const char *prefix);

struct ch_walker {
	const char *name;
	// False when the process has no heap of this allocator. `partial` and the warnings count
	// either way, for an allocator that is seen but cannot be read.
	bool (*walk)(struct ch_walk *walk);
};
