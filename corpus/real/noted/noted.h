// Lines of "KIND ADDRESS TYPE|OWNER" on standard output, for tests/e2e/test_libraries.py. The owner
// is how the path starts.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	COUNT = 40 // of each kind of block
};

static inline void *note(const char *kind, const void *address, const char *what)
{
	printf("%s %p %s\n", kind, address, what);
	return (void *)address;
}

// Runs the function in a frame of its own, so that its pointers end up below the stack pointer.
__attribute__((noinline, noreturn)) static void dump_after(void (*function)(void))
{
	volatile char gap[8192] = {0};
	function();
	gap[0] = (char)fflush(stdout);
	abort();
}
