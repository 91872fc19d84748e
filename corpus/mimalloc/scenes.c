// Puts mimalloc into each state that a walker must understand, says what is live, and aborts.
//
//     scenes all | visit | twice | link | cleared
//
// It calls mimalloc by its own names, so the C library's blocks stay in glibc's heap.
// With NO_HEAPS it uses only what arrow.c provides.
#include "../threads/start.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <mimalloc.h>

#ifdef NO_HEAPS
#define mi_heap_new() ((mi_heap_t *)NULL)
#define mi_heap_malloc(heap, size) NULL
#define mi_heap_delete(heap) ((void)0)
#define mi_heap_destroy(heap) ((void)0)
#define mi_heap_visit_blocks(...) abort()
#define mi_version() 0
#endif

enum {
	MOST = 4096,
	MIB = 1 << 20,
};

struct span {
	size_t first, end;
};

void *blocks[MOST];
static size_t count;
static uintptr_t hidden; // a leaked block, inverted
static sem_t parked;

static void *keep(void *block)
{
	return blocks[count++] = block;
}

static void release(struct span span, size_t step)
{
	for (size_t i = span.first; i < span.end; i += step) {
		mi_free(blocks[i]);
		blocks[i] = NULL;
	}
}

static struct span fill(mi_heap_t *heap, size_t number, size_t size, size_t growth)
{
	struct span span = {count, count + number};
	// A slot may still hold the pointer that leak() left there.
	for (size_t i = 0; i < number; i++, size += growth)
		memset(keep(heap ? mi_heap_malloc(heap, size) : mi_malloc(size)), 0,
		       size < 200 ? size : 200);
	return span;
}

static void *free_remotely(void *span)
{
	release(*(struct span *)span, 3);
	return NULL;
}

static void *allocate_and_end(void *span)
{
	*(struct span *)span = fill(NULL, 150, 40, 3);
	return NULL;
}

static void *allocate_and_stay(void *span)
{
	*(struct span *)span = fill(NULL, 200, 1000, 0);
	sem_post(&parked);
	for (;;)
		pause();
	return NULL;
}

static void align(void)
{
	for (size_t alignment = 32; alignment <= MIB / 4; alignment *= 2)
		for (size_t i = 0; i < 3; i++)
			memset(keep(mi_malloc_aligned(200 + 24 * i, alignment)), 0x41, 200);
	if (mi_version() >= 209)
		memset(keep(mi_malloc_aligned(100, (size_t)64 * MIB)), 0x41, 100);
}

// The only pointers to one block are left in a free slot, a free span and a retired segment.
static __attribute__((noinline)) void leak(void)
{
	static const size_t sizes[] = {700, MIB / 2, (size_t)34 * MIB};
	void *block = mi_malloc(7000);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		void *volatile *holder = (void *volatile *)mi_malloc(sizes[i]);
		holder[20] = block;
		mi_free((void *)holder);
	}
	hidden = ~(uintptr_t)block;
	dprintf(STDOUT_FILENO, "hidden %zu %zu\n", (size_t)hidden, mi_usable_size(block));
}

static __attribute__((noinline)) void wipe_stack(void)
{
	char junk[1 << 15];
	explicit_bzero(junk, sizeof(junk));
}

// The frees from other threads come last, since allocating would collect them.
static void play_all(void)
{
	release(fill(NULL, 400, 1, 1), 4);
	release(fill(NULL, 20, 9000, 30000), 3);
	keep(mi_malloc((size_t)33 * MIB));
	align();
	mi_heap_t *second = mi_heap_new(), *deleted = mi_heap_new(), *destroyed = mi_heap_new();
	(void)!mi_heap_new();
	fill(deleted, 50, 72, 0);
	mi_heap_delete(deleted);
	(void)!mi_heap_malloc(destroyed, 300);
	mi_heap_destroy(destroyed);
	struct span full = fill(NULL, 300, 600, 0), in_second = fill(second, 200, 900, 0);
	leak();

	struct span staying, abandoned;
	sem_init(&parked, 0, 0);
	start(allocate_and_stay, &staying);
	sem_wait(&parked);
	pthread_join(start(allocate_and_end, &abandoned), NULL);
	release(abandoned, 5);
	release(staying, 2);
	pthread_join(start(free_remotely, &full), NULL);
	pthread_join(start(free_remotely, &in_second), NULL);
}

static bool count_block(const mi_heap_t *heap, const mi_heap_area_t *area, void *block, size_t size,
                        void *totals)
{
	(void)heap, (void)area;
	((size_t *)totals)[0] += block != NULL;
	((size_t *)totals)[1] += block ? size : 0;
	return true;
}

static void visit(void)
{
	release(fill(NULL, 3000, 1, 3), 3);
	release(fill(NULL, 30, 9000, 30000), 4);
	size_t totals[2] = {0};
	mi_heap_visit_blocks(mi_heap_get_default(), true, count_block, totals);
	dprintf(STDOUT_FILENO, "visited %zu %zu\n", totals[0], totals[1]);
}

static void commit_fault(const char *fault)
{
	fill(NULL, 100, 40, 0);
	struct span span = fill(NULL, 40, 200, 0);
	char *victim = blocks[span.first + 20];
	release(span, 4);
	if (strcmp(fault, "twice") == 0)
		mi_free(victim);
	else
		memset(victim, strcmp(fault, "link") == 0 ? 0x41 : 0, 8);
	dprintf(STDOUT_FILENO, "victim %zu 0\n", (size_t)victim);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	if (strcmp(argv[1], "all") == 0)
		play_all();
	else if (strcmp(argv[1], "visit") == 0)
		visit();
	else
		commit_fault(argv[1]);
	for (size_t i = 0; i < count; i++)
		if (blocks[i])
			dprintf(STDOUT_FILENO, "live %zu %zu\n", (size_t)blocks[i], mi_usable_size(blocks[i]));
	wipe_stack();
	abort();
}
