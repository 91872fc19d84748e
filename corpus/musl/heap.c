// Allocates and frees at random on several threads, prints every live block, and aborts. It keeps
// its own record, so it needs no preloaded oracle, and works when linked statically.
//
//     heap SEED STEPS
//
// The threads share one table, so most blocks are freed by a thread that did not allocate them. Of
// the threads, one is joined, one is detached and ends, one is never joined, and two stay.
#include "random.h"
#include "threads/lose.h"

#include <pthread.h>
#include <stdbool.h>

enum {
	SLOTS = 2048,
	THREADS = 5,
	LOST = 3,
	LOST_SIZE = 4321, // too large for donated memory, where a pointer past the table would lead
};

struct slot {
	pthread_mutex_t lock;
	char *block;
	size_t size;
};

static struct slot slots[SLOTS];
static pthread_barrier_t all_done;
static unsigned long steps;
static uint64_t seeds[THREADS];

static void step(uint64_t *random)
{
	struct slot *slot = &slots[below(random, SLOTS)];
	uint64_t kind = below(random, 16), roll = below(random, 1000);
	size_t size = below(random, roll < 600 ? 128 : roll < 930 ? 1100 : roll < 995 ? 20000 : 300000);
	pthread_mutex_lock(&slot->lock);
	if (kind < 3) {
		slot->block = realloc(slot->block, ++size);
	} else {
		free(slot->block);
		// The offset of a block that is aligned to megabytes does not fit in its header.
		size_t alignment = (size_t)32 << below(random, below(random, 32) ? 6 : 18);
		slot->block = kind < 6    ? NULL
		              : kind == 6 ? aligned_alloc(alignment, size)
		              : kind == 7 ? calloc(1, size)
		                          : malloc(size);
	}
	slot->size = size;
	// Every byte is the program's to write, with what a header might hold too.
	size_t edge = size < 48 ? size : 48;
	if (slot->block) {
		memset(slot->block, roll % 2 ? 0xff : 0xe0, edge);
		memset(slot->block + size - edge, 0xff, edge);
	}
	pthread_mutex_unlock(&slot->lock);
}

static void *work(void *argument)
{
	uint64_t *random = argument;
	for (unsigned long i = 0; i < steps; i++)
		step(random);
	pthread_barrier_wait(&all_done);
	while (random - seeds >= 3)
		pause();
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	uint64_t random = strtoull(argv[1], NULL, 10);
	steps = strtoul(argv[2], NULL, 10);
	lose("lost", LOST, LOST_SIZE);
	pthread_barrier_init(&all_done, NULL, THREADS + 1);
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++) {
		seeds[i] = below(&random, UINT64_MAX);
		if (pthread_create(&threads[i], NULL, work, &seeds[i]))
			return 1;
	}
	pthread_detach(threads[1]);
	pthread_barrier_wait(&all_done);
	pthread_join(threads[0], NULL);
	for (int i = 0; i < SLOTS; i++) {
		if (slots[i].block) {
			say("live", (uintptr_t)slots[i].block);
			say("size", slots[i].size);
		}
	}
	usleep(50000);
	abort();
}
