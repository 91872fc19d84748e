// A thread's stack with its recursions folded, so that the callers of an overflow can be seen.
#pragma once

#include "base/model/snapshot.h"

// `length` frames, which come `times` in a row.
struct ch_frame_run {
	size_t first, length, times;
};

struct ch_folded_stack {
	CH_ARRAY(struct ch_frame_run) runs; // innermost first; one that comes once has one frame
	bool is_cut;                        // unwinding stopped at its limit
};

struct ch_folded_stack *ch_folded_stack_create(const struct ch_snapshot_thread *thread);
void ch_folded_stack_destroy(struct ch_folded_stack *stack);
CH_DEFINE_AUTO(ch_folded_stack)
