// The contract between heapwalk.c and the walker of one allocator.
#pragma once

#include "base/model/heap.h"
#include "base/model/process.h"
#include "base/progress.h"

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

	// The walker's results. heapwalk.c sets the allocator's name and live tally, and normalizes
	// its ranges. The walker pushes one of the allocator's `runs` for each slab, large block and
	// stretch of free pages, so that `frag` can say where the free bytes lie.
	struct ch_allocator allocator;
	CH_ARRAY(struct ch_stretch) stretches;
	bool partial;
	ch_warnings *warnings;
	ch_findings *findings; // heapwalk.c warns of these
	char **abort_message;
	struct ch_arena *arena; // for their messages
};

// ch_parallel_for, for the tasks that list blocks. It shows how many are done.
void ch_walk_in_parallel(const struct ch_walk *walk, size_t count,
                         void (*task)(void *context, size_t index), void *context);

// Whether the thread runs the loader's code, as when it binds a function that an allocator calls
// for the first time. The allocator's frames are then kilobytes up the stack.
bool ch_walk_may_be_binding(const struct ch_walk *walk, const struct ch_thread *thread);

struct ch_walker {
	const char *name;
	// False when the process has no heap of this allocator. `partial` and the warnings count
	// either way, for an allocator that is seen but cannot be read.
	bool (*walk)(struct ch_walk *walk);
};
