// Real leaks, for programs whose other blocks must not be taken for any.
#pragma once

#include "say.h"

#include <stdlib.h>
#include <string.h>

// Old frames must not keep a block reachable.
__attribute__((noinline)) static void wipe_stack(void)
{
	char frames[16 << 10];
	explicit_bzero(frames, sizeof(frames));
}

// Prints each block's address under the name.
__attribute__((noinline)) static void drop_blocks(const char *name, int count, size_t size)
{
	for (int i = 0; i < count; i++) { // NOLINT(clang-analyzer-unix.Malloc): as below
		char *block = calloc(1, size);
		say(name, (uintptr_t)block); // NOLINT(clang-analyzer-unix.Malloc): it is the leak
	}
}

static inline void lose(const char *name, int count, size_t size)
{
	drop_blocks(name, count, size);
	wipe_stack();
}
