// Copying the memory of a stopped process to its place in a core.
#pragma once

#include "formats/live/mappings.h"
#include "formats/unpack/scratch.h"

// `memory` is /proc/N/mem, or -1. `unread` receives the size of what may hold data and was left as
// zeros.
struct ch_error *ch_copy_memory(pid_t thread, int memory, const struct ch_live_mappings *mappings,
                                unsigned jobs, struct ch_scratch *core, uint64_t *unread);
