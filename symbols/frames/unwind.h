// The machine state behind the frames of ch_symbols_unwind.
#pragma once

#include "symbols/frames/pc_info.h"

// A machine frame, which the functions inlined into it share.
struct ch_activation {
	uint64_t pc;
	struct ch_pc_info *pc_info;
	struct ch_registers registers;
	uint64_t cfa; // 0 when not known
	bool is_signal;
};

struct ch_frame_state {
	const struct ch_activation *activation;
	struct ch_level *level;
};

struct ch_unwinder;

void ch_unwinder_destroy(struct ch_unwinder *unwinder);
// NULL if the thread has no such frame.
const struct ch_frame_state *ch_unwind_state(struct ch_symbols *symbols,
                                             const struct ch_thread *thread, size_t frame);
