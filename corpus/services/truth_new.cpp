// Records every block of a C++ service. The service names them afterwards, through truth_std.h.
#include "truth.h"

namespace truth
{
thread_local const char *scope_type;
thread_local const char *scope_owner;
thread_local bool unrecorded;
} // namespace truth

// Libraries start before the program does, and tcmalloc calls operator new as it starts.
static bool started;

__attribute__((constructor(101))) static void start()
{
	started = true;
}

void *operator new(size_t size)
{
	void *block = malloc(size ? size : 1);
	if (!started || truth::unrecorded)
		return block;
	return truth_keep(block, size, truth::scope_type, truth::scope_owner);
}

void operator delete(void *block) noexcept
{
	truth_free(block);
}

void operator delete(void *block, size_t) noexcept
{
	truth_free(block);
}

void *operator new[](size_t size)
{
	return operator new(size);
}

void operator delete[](void *block) noexcept
{
	truth_free(block);
}

void operator delete[](void *block, size_t) noexcept
{
	truth_free(block);
}
