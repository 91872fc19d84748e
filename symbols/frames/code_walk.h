// Unwinding through code that has no call frame information, as musl's has none.
#pragma once

#include "symbols/frames/unwind.h"

struct ch_caller {
	uint64_t pc;
	struct ch_registers registers; // the stack pointer, and those that a call preserves
};

// Finds the caller of an activation on x86-64 or aarch64, from the instructions of its function.
// False if they do not show it. Each instruction that it reads takes one from `budget`.
bool ch_code_walk(struct ch_symbols *symbols, const struct ch_activation *activation,
                  uint64_t *budget, struct ch_caller *ret);
// Whether the code at the address is musl's trampoline, to which signal handlers return.
bool ch_is_signal_return(struct ch_symbols *symbols, uint64_t pc);
