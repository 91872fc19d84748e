// Puts Scudo into each state that a walker must understand, says what is live, and aborts.
//
//     scenes all | iterate | overflow | wipe | underflow
//
// It prints each block of its own as "live ADDRESS SIZE". The C library has a few more.
#include "../threads/start.h"

#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	MOST = 4096,
	MIB = 1 << 20,
};

struct span {
	size_t first, end;
};

void malloc_disable(void);
void malloc_enable(void);
int malloc_iterate(uintptr_t base, size_t size, void (*visit)(uintptr_t, size_t, void *),
                   void *context);

void *blocks[MOST];
static size_t sizes[MOST], count;
static sem_t parked;

// printf would allocate.
static void say(const char *what, uintptr_t address, size_t size)
{
	char line[64];
	(void)!write(STDOUT_FILENO, line,
	             snprintf(line, sizeof(line), "%s %zu %zu\n", what, (size_t)address, size));
}

// A slot may still hold the pointer that leak() left there.
static void *keep(void *block, size_t size)
{
	memset(block, 0, size < 200 ? size : 200);
	sizes[count] = size;
	return blocks[count++] = block;
}

static struct span fill(size_t number, size_t size, size_t growth)
{
	struct span span = {count, count + number};
	for (size_t i = 0; i < number; i++)
		keep(malloc(size + i * growth), size + i * growth);
	return span;
}

static void release(struct span span, size_t step)
{
	for (size_t i = span.first; i < span.end; i += step) {
		free(blocks[i]);
		blocks[i] = NULL;
	}
}

static void *free_remotely(void *span)
{
	release(*(struct span *)span, 3);
	return NULL;
}

static void *allocate_and_end(void *span)
{
	*(struct span *)span = fill(150, 40, 3);
	return NULL;
}

static void *allocate_and_stay(void *span)
{
	*(struct span *)span = fill(200, 1000, 0);
	release(*(struct span *)span, 7);
	sem_post(&parked);
	for (;;)
		pause();
	return NULL;
}

// The only pointers to two blocks are left in a freed slot, in a freed large block, and in Scudo.
static __attribute__((noinline)) void leak(void)
{
	static const size_t holders[] = {700, MIB / 4}, leaked[] = {7000, MIB};
	for (size_t i = 0; i < 2; i++) {
		void *block = malloc(leaked[i]);
		void *volatile *holder = (void *volatile *)malloc(holders[i]);
		holder[20] = block;
		free((void *)holder);
		say("hidden", ~(uintptr_t)block, leaked[i]);
	}
}

static __attribute__((noinline)) void wipe_stack(void)
{
	char junk[1 << 15];
	explicit_bzero(junk, sizeof(junk));
}

static void play_all(void)
{
	release(fill(400, 1, 1), 4);
	keep(malloc(0), 0); // NOLINT(clang-analyzer-optin.portability.UnixAPI): that is the case
	release(fill(20, 9000, 30000), 3);
	fill(2, 8176, 0); // as large as a list of the quarantine
	keep(realloc(malloc(1000), 990), 990);
	struct span aligned = {count, 0};
	for (size_t alignment = 32; alignment <= MIB; alignment *= 2)
		for (size_t size = 0; size < 300; size += 100)
			keep(memalign(alignment, size), size);
	aligned.end = count;
	release(aligned, 4);

	struct span shared = fill(300, 600, 0), staying, ended;
	sem_init(&parked, 0, 0);
	start(allocate_and_stay, &staying);
	sem_wait(&parked);
	pthread_join(start(allocate_and_end, &ended), NULL);
	release(ended, 5);
	release(staying, 2);
	pthread_join(start(free_remotely, &shared), NULL);
	leak();
}

static void visit(uintptr_t address, size_t size, void *context)
{
	(void)context;
	say("visited", address, size);
}

// Each writes over the header of a block, as an overflow of the block before it would.
static void commit_fault(const char *fault)
{
	struct span span = fill(100, 240, 0);
	char *victim = blocks[span.first + 50];
	if (strcmp(fault, "underflow") == 0)
		victim = keep(malloc(MIB), MIB);
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the compiler must not see the block's bounds
	memset((void *)((uintptr_t)victim - 16), strcmp(fault, "wipe") == 0 ? 0 : 0x41, 8);
	say("victim", (uintptr_t)victim, 0);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	if (strcmp(argv[1], "all") == 0 || strcmp(argv[1], "iterate") == 0)
		play_all();
	else
		commit_fault(argv[1]);
	if (strcmp(argv[1], "iterate") == 0) {
		malloc_disable();
		malloc_iterate(0, SIZE_MAX, visit, NULL);
		malloc_enable();
	}
	for (size_t i = 0; i < count; i++)
		if (blocks[i])
			say("live", (uintptr_t)blocks[i], sizes[i]);
	wipe_stack();
	abort();
}
