// foo and bar each keep 1,000 blocks of 102,400 bytes. With an argument, the program then aborts.
#include <stdlib.h>

enum {
	BLOCKS = 1000,
	BLOCK_SIZE = 102400
};

void *volatile kept_by_foo[BLOCKS], *volatile kept_by_bar[BLOCKS];

__attribute__((noinline)) static void foo(void)
{
	for (int i = 0; i < BLOCKS; i++)
		kept_by_foo[i] = malloc(BLOCK_SIZE);
}

__attribute__((noinline)) static void bar(void)
{
	for (int i = 0; i < BLOCKS; i++)
		kept_by_bar[i] = malloc(BLOCK_SIZE);
}

int main(int argc, char **argv)
{
	(void)argv;
	foo();
	bar();
	if (argc > 1)
		abort();
	return 0;
}
