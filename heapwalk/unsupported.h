// Allocators that coreheap recognises but cannot walk.
#pragma once

#include "base/process.h"

// True if the process runs one. Whatever else is found is then only a part of its heap.
bool ch_warn_of_unsupported_allocators(const struct ch_process *process, ch_warnings *warnings);
