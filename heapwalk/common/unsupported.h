// Allocators that coreheap recognises but cannot walk.
#pragma once

#include "base/model/process.h"

// True if the process runs one. Whatever else is found is then only a part of its heap.
bool ch_warn_of_unsupported_allocators(const struct ch_process *process, ch_warnings *warnings);
// For a walker that meets a generation of its allocator that it cannot read.
void ch_warn_of_unsupported(const char *allocator, ch_warnings *warnings);
