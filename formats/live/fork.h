// A frozen copy of a stopped process, made by having it fork. The copy never runs the program's
// code, and dies when coreheap does, however that ends.
#pragma once

#include "formats/live/mappings.h"
#include "formats/live/stop.h"

struct ch_fork {
	pid_t id;
	int pidfd;
};

// If no thread can be borrowed at this moment, there is no error and no result, and the caller may
// let the process run and try again. `memory` is /proc/N/mem. The copy is traced by the calling
// thread.
struct ch_error *ch_fork_create(const struct ch_stop *stop, int memory,
                                const struct ch_live_mappings *mappings, struct ch_fork **ret);
// Whether all that was read from the copy so far is sound: the OOM killer may have chosen it.
bool ch_fork_holds(const struct ch_fork *copy);
// Kills the copy. A child of the tracer may do so too.
void ch_fork_destroy(struct ch_fork *copy);
CH_DEFINE_AUTO(ch_fork)

// For a caller that has given up trying.
struct ch_error *ch_fork_no_thread(void) __attribute__((returns_nonnull));
