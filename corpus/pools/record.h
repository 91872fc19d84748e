// What a program has taken from a pool, as lines for tests/e2e/pool_records.py.
#pragma once

#include "say.h"

#include <stdlib.h>
#include <string.h>

enum {
	MOST_KEPT = 20000
};

// Where a pool keeps no list, an object is found from a pointer to it.
void *volatile kept[MOST_KEPT]; // NOLINT(misc-definitions-in-headers): a program has one file

static inline void *keep(void *object, size_t size)
{
	static size_t count;
	if (!object || count == MOST_KEPT)
		_exit(1);
	say("object", (uintptr_t)object);
	say("size", size);
	return kept[count++] = object;
}

static inline void *keep_filled(void *object, size_t size)
{
	return memset(keep(object, size), 'x', size);
}

// Call it before the object is freed, and allocate no more afterwards.
static inline void note_freed(const void *object)
{
	say("freed", (uintptr_t)object);
}

// A word of the pool's own that leads to something, for a test to damage.
static inline void note_link(const void *word)
{
	say("link", (uintptr_t)word);
}

static inline size_t varied_size(size_t index, size_t most)
{
	return 1 + index * 37 % most;
}
