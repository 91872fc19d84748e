// When an allocation fails inside elfutils or the demangler, they report "no such name" or exit
// with 1. The first would be a wrong answer and the second a tripped gate, so the program's malloc
// stops everything instead, as base/alloc.c does.
#include "base/alloc.h"

#include <dlfcn.h>
#include <stdbool.h>

// The sanitizers need their own malloc.
#ifndef COREHEAP_SANITIZED

// A damaged debug file can ask for anything. Refusing that much costs only the file, with a
// warning.
enum {
	LARGEST_REQUIRED = 256 << 20
};

static void *(*next_malloc)(size_t), *(*next_calloc)(size_t, size_t),
    *(*next_realloc)(void *, size_t);

// The first call comes before any thread. An old dlsym allocates, and copes with a refusal.
static bool is_ready(void)
{
	static bool is_looking;
	if (!next_realloc && !is_looking) {
		is_looking = true;
		next_malloc = dlsym(RTLD_NEXT, "malloc");
		next_calloc = dlsym(RTLD_NEXT, "calloc");
		next_realloc = dlsym(RTLD_NEXT, "realloc");
	}
	return next_realloc;
}

static void *required(void *memory, size_t count, size_t size)
{
	if (!memory && count && size && size <= LARGEST_REQUIRED / count)
		ch_out_of_memory();
	return memory;
}

void *malloc(size_t size)
{
	return is_ready() ? required(next_malloc(size), 1, size) : NULL;
}

void *calloc(size_t count, size_t size)
{
	return is_ready() ? required(next_calloc(count, size), count, size) : NULL;
}

void *realloc(void *old, size_t size)
{
	return is_ready() ? required(next_realloc(old, size), 1, size) : NULL;
}

#endif
