// Captures stacks, and keeps one record for each that differs.
#pragma once

#include "src/recorder/step.h"

// The id of the stack that starts at this frame, or 0. `charge` is that of ch_recorded_stack.
uint32_t ch_stack_capture(struct ch_registers frame, uint64_t charge);
