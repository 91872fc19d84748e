// A heap with a little of everything and not much of anything, for the fuzzers to damage.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	BLOCKS = 120
};

static void *volatile blocks[2][BLOCKS];
static pthread_barrier_t filled;

static void fill(void *volatile *held)
{
	static const size_t sizes[] = {24, 200, 1000, 3000, 1000};
	for (unsigned i = 0; i < BLOCKS; i++)
		held[i] = malloc(i % 40 == 7 ? 300000 : i == 8 ? 2 << 20 : sizes[i % 5]);
	for (unsigned i = 0; i < BLOCKS; i++) {
		if (i % 3 != 2)
			free(held[i]);
	}
	pthread_barrier_wait(&filled);
}

static void *work(void *unused)
{
	fill(blocks[1]);
	free(blocks[0][2]); // from a thread that did not allocate it
	pthread_barrier_wait(&filled);
	pause();
	return unused;
}

int main(void)
{
	pthread_barrier_init(&filled, NULL, 2);
	pthread_t thread;
	if (pthread_create(&thread, NULL, work, NULL))
		return 1;
	fill(blocks[0]);
	pthread_barrier_wait(&filled);
	abort();
}
