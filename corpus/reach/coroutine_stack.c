// Aborts in a coroutine whose stack is a local array, above the frame that switched to it. Prints
// the block that only this frame holds.
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

static ucontext_t coroutine, caller;

__attribute__((noinline)) static void make(void *volatile *block)
{
	*block = malloc(100);
	printf("%p\n", *block);
	(void)fflush(stdout);
}

__attribute__((noinline)) static void resume(void)
{
	void *volatile block;
	make(&block);
	swapcontext(&caller, &coroutine);
	free(block);
}

int main(void)
{
	char room[64 << 10];
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){.ss_sp = room, .ss_size = sizeof(room)};
	makecontext(&coroutine, abort, 0);
	resume();
}
