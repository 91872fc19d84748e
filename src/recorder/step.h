// One step up a stack, by libunwind, and the rule that repeats it without libunwind.
#pragma once

#include "src/recorder/loader.h"

// A frame at the point of a call.
struct ch_registers {
	uintptr_t pc, sp, fp;
};

enum ch_rule_kind {
	CH_RULE_LAST,    // it has no caller, or nothing tells how to find it
	CH_RULE_FROM_SP, // the caller's stack pointer is at a fixed distance from this register
	CH_RULE_FROM_FP,
	CH_RULE_REALIGNED, // it is saved at a fixed distance from the frame pointer
	CH_RULE_OTHER,     // such as a signal's frame: libunwind must take each step
};

// The return address lies just below the caller's stack pointer.
struct ch_rule {
	enum ch_rule_kind kind;
	int32_t distance;
	int32_t fp_offset; // from the caller's stack pointer; 0 when the register is left as it was
};

// One thread at a time may call these, with signals blocked. The module is that of the frame.
struct ch_rule ch_step_learn(const struct ch_loaded *module, struct ch_registers frame);
// The caller, whose pc is 0 if there is none.
struct ch_registers ch_step(const struct ch_loaded *module, struct ch_registers frame);

// Calls malloc.
void ch_step_start(void);
// From now on, every frame is the last.
void ch_step_stop(void);
