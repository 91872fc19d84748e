// Finds every block of every allocator in a process.
#pragma once

#include "base/error.h"
#include "base/model/heap.h"
#include "base/model/process.h"
#include "base/progress.h"
#include "heapwalk/common/samples.h"
#include "heapwalk/common/unsupported.h" // for an allocator that only symbols show

struct ch_heapwalk_options {
	unsigned jobs;
	struct ch_progress *progress; // or NULL
	// Also list as live the blocks that damage leaves in doubt, so that they can be named.
	bool keeps_doubtful;
	// Gets the allocation stacks that an allocator sampled by itself, if there are any; or NULL.
	struct ch_samples *samples;
};

// Damage is no error: the heap is then marked partial and carries warnings.
struct ch_error *ch_heapwalk(const struct ch_process *process,
                             const struct ch_heapwalk_options *options, struct ch_heap **ret);
