// Finding the arenas, and from them the layout.
#pragma once

#include "heapwalk/glibc/state.h"

// Fills `arenas`: each main arena (a process has one for each copy of libc), then those on its
// ring. When a ring is lost or broken, searches for the rest.
void ch_glibc_find_arenas(struct ch_glibc *glibc);

// True if a thread arena can lie at the address: just past the header of an aligned heap.
bool ch_glibc_is_thread_arena_address(const struct ch_glibc *glibc, uint64_t address);

// Every heap of a thread arena is aligned to this or more.
static inline uint64_t ch_glibc_least_heap_alignment(const struct ch_glibc *glibc)
{
	return glibc->layout.word == 8 ? 8 << 20 : 1 << 20;
}
