// Finding every thread's cache of freed chunks.
#pragma once

#include "heapwalk/glibc/state.h"

// Marks each tcache as the allocator's own, and the chunks on its lists as cached.
void ch_glibc_read_tcaches(struct ch_glibc *glibc);
