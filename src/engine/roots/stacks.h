// Which parts of thread stacks are in use. The rest is full of stale pointers.
#pragma once

#include "base/threads/descriptor.h"
#include "symbols/symbols.h"

struct ch_stack {
	// From the stack pointer, less the red zone, to the top. Empty when the thread runs on memory
	// that is not known to be its stack, such as a coroutine's.
	struct ch_range used;
	struct ch_range thread_data; // glibc's descriptor and static TLS, above the stack
	struct ch_range whole;       // all that the thread was given; empty if `used` is
	// Where the program's own state begins, and the registers there. A thread that is in abort()
	// has frames below that, full of words that were never initialised.
	size_t first_frame;
	uint64_t registers[CH_MAX_REGISTERS];
};

// Fills one ch_stack per thread. To `dead` it adds what lies below each stack pointer, and the
// stacks that ended threads have left behind. `candidates` is the memory to look for those in.
void ch_stacks_find(const struct ch_process *process, struct ch_symbols *symbols,
                    const ch_ranges *candidates, struct ch_stack *stacks, ch_ranges *dead);

struct ch_ended_stack {
	struct ch_descriptor descriptor;
	struct ch_range whole;
};

typedef CH_ARRAY(struct ch_ended_stack) ch_ended_stacks;

// Adds the stacks of ended threads whose descriptors lie in `candidates` and outside `skipped`,
// which must be normalized. It finds none in a partial dump, whose threads may be missing.
void ch_stacks_find_ended(const struct ch_process *process, const ch_ranges *candidates,
                          const ch_ranges *skipped, ch_ended_stacks *found);
