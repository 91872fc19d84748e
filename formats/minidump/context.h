// A thread's registers, in the layout of Windows' CONTEXT and of its variants.
#pragma once

#include "base/model/process.h"

// False, with the thread unchanged, when the context does not hold the general registers.
bool ch_minidump_read_context(const struct ch_process *process, struct ch_cursor context,
                              struct ch_thread *thread);
