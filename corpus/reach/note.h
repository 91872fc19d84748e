// Lines of "KIND ADDRESS WHAT" on standard output, for programs that know their own heap.
#pragma once

#include <cstdio>
#include <cstdlib>

// An address that no one uses would let the compiler drop the allocation.
template <class T> T *note(const char *kind, T *address, const char *what)
{
	std::printf("%s %p %s\n", kind, static_cast<const void *>(address), what);
	return address;
}

template <class T> void keep(T &value)
{
	asm volatile("" : : "r"(&value) : "memory");
}

// Runs the function in a frame of its own, so that its pointers end up below the stack pointer.
__attribute__((noinline)) inline void apart(void (*function)())
{
	char gap[8192] = {};
	keep(gap);
	function();
	keep(gap);
}

[[noreturn]] inline void dump()
{
	std::fflush(stdout);
	std::abort();
}
