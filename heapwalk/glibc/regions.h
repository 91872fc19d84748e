// Finding the memory of each arena.
#pragma once

#include "heapwalk/glibc/state.h"

// Adds the regions whose place the arenas state: thread heaps, and a contiguous main heap.
void ch_glibc_find_stated_regions(struct ch_glibc *glibc);
// Adds the regions of main arenas that have to be searched for, in unclaimed memory.
void ch_glibc_search_for_regions(struct ch_glibc *glibc);
