// Allocates and frees at random on several threads, then aborts.
//
//     churn SEED [quiet|busy] [STEPS]
//
// The threads share one table of blocks, so most blocks are freed by a thread that did not allocate
// them. Some threads end before the dump. The others wait with their caches full (quiet), or are
// still at work (busy).
#include "random.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	SLOTS = 8192,
	MAX_THREADS = 8,
	MAX_BURST = 3000,
};

struct worker {
	pthread_t thread;
	uint64_t random;
	bool ends;
};

static void *_Atomic slots[SLOTS];
static struct worker workers[MAX_THREADS];
static pthread_barrier_t all_done;
static unsigned long steps = 20000;
static bool busy;

// Only jemalloc has this. It lacks pvalloc, and cannot free what glibc's returns.
int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t size)
    __attribute__((weak));

static size_t random_size(uint64_t *random)
{
	uint64_t roll = below(random, 2000);
	size_t most = roll < 1200 ? 128 : roll < 1850 ? 1100 : roll < 1980 ? 10000 : 70000;
	return below(random, roll < 1996 ? most : roll < 1999 ? 300000 : 1500000);
}

// mimalloc 3.0.1 corrupts its own lists when aligned blocks outlive their page's owner.
#ifdef NO_ALIGNED_BLOCKS
#define FIRST_WAY 4
#else
#define FIRST_WAY 0
#endif

static void *allocate(uint64_t *random, size_t size)
{
	size_t align = (size_t)16 << below(random, below(random, 16) ? 5 : 13);
	void *block = NULL;
	switch (FIRST_WAY + below(random, 32 - FIRST_WAY)) {
	case 0:
		return memalign(align, size);
	case 1:
		return aligned_alloc(align, (size + align - 1) & ~(align - 1));
	case 2:
		return posix_memalign(&block, align, size) ? NULL : block;
	case 3:
		if (below(random, 8))
			return reallocarray(NULL, size / 4 + 1, 4);
		return mallctl ? valloc(size) : pvalloc(size);
	case 4:
	case 5:
		return calloc(1, size);
	default:
		return malloc(size);
	}
}

// Words that an allocator's own lists might hold, so that contents cannot tell live from free.
static void fill(uint64_t *random, void **block, size_t size)
{
	for (size_t i = 0; block && i < size / sizeof(*block) && i < 4; i++)
		block[i] = below(random, 2) ? slots[below(random, SLOTS)] : NULL;
}

// Many blocks of one size overflow a thread's cache into the allocator's shared lists.
static void burst(uint64_t *random)
{
	void *blocks[MAX_BURST];
	size_t size = 1 + below(random, 600), count = below(random, MAX_BURST);
	for (size_t i = 0; i < count; i++)
		blocks[i] = malloc(size);
	for (size_t i = 0; i < count; i++)
		free(below(random, 50) ? blocks[i]
		                       : atomic_exchange(&slots[below(random, SLOTS)], blocks[i]));
}

static void step(uint64_t *random)
{
	void *_Atomic *slot = &slots[below(random, SLOTS)];
	size_t size = random_size(random);
	uint64_t roll = below(random, 1000);
	void *block = NULL;
	if (roll == 0)
		burst(random);
	else if (roll < 150)
		block = realloc(atomic_exchange(slot, NULL), size);
	else if (roll < 700)
		block = allocate(random, size);
	fill(random, block, size);
	free(atomic_exchange(slot, block));
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	for (unsigned long i = 0; i < steps; i++)
		step(&worker->random);
	if (worker->ends)
		return NULL;
	pthread_barrier_wait(&all_done);
	for (;;) {
		if (busy)
			step(&worker->random);
		else
			pause();
	}
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		(void)fputs("usage: churn SEED [quiet|busy] [STEPS]\n", stderr);
		return 2;
	}
	uint64_t random = strtoull(argv[1], NULL, 0);
	busy = argc > 2 && strcmp(argv[2], "busy") == 0;
	if (argc > 3)
		steps = strtoul(argv[3], NULL, 0);

	unsigned staying = 1 + below(&random, MAX_THREADS / 2);
	unsigned count = staying + 1 + below(&random, MAX_THREADS / 2);
	pthread_barrier_init(&all_done, NULL, staying + 1);
	for (unsigned i = 0; i < count; i++) {
		workers[i] = (struct worker){.random = below(&random, UINT64_MAX), .ends = i >= staying};
		if (pthread_create(&workers[i].thread, NULL, work, &workers[i]))
			return 1;
	}
	for (unsigned long i = 0; i < steps; i++)
		step(&random);
	for (unsigned i = staying; i < count; i++)
		pthread_join(workers[i].thread, NULL);
	pthread_barrier_wait(&all_done);
	if (busy)
		usleep(1000 + below(&random, 10000));
	abort();
}
