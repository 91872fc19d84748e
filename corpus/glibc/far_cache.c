// A thread's tcache lies early in the main heap, and every block that it caches lies far beyond.
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

void *volatile g_blocks[6];

static void *work(void *unused)
{
	(void)unused;
	for (int i = 0; i < 6; i++)
		g_blocks[i] = malloc(i < 3 ? 100000 : 24 * i);
	for (int i = 3; i < 6; i++)
		free(g_blocks[i]);
	printf("first %ju\n", (uintmax_t)(uintptr_t)g_blocks[0]);
	abort();
}

int main(void)
{
	setbuf(stdout, NULL);
	mallopt(M_ARENA_MAX, 1);
	pthread_t thread;
	return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
