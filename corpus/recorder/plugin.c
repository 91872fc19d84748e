// Built twice, with different values of MAKER, into libraries that are laid out alike.
#include <stdlib.h>

#ifndef MAKER
#define MAKER first_maker
#endif

__attribute__((noinline)) static void *MAKER(void)
{
	void *volatile block = malloc(333);
	return block;
}

void *make(void)
{
	void *volatile block = MAKER();
	return block;
}
