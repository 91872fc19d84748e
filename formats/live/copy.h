// Copying the memory of a stopped process to its place in a core.
#pragma once

#include "formats/live/mappings.h"
#include "formats/unpack/scratch.h"

struct ch_copy_source {
	pid_t thread;
	int memory;   // /proc/N/mem, or -1
	bool is_fork; // it shares its pages with the process that it is a copy of
};

// Adds to `unread` the size of what may hold data and was left as zeros.
struct ch_error *ch_copy_memory(struct ch_copy_source source,
                                const struct ch_live_mappings *mappings, unsigned jobs,
                                struct ch_scratch *core, uint64_t *unread);
