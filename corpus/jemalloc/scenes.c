// Uses jemalloc in the ways that its arguments name, prints what it holds, and aborts.
//
//     live ADDRESS SIZE    every block of the process
//     NAME VALUE 0         jemalloc's own statistics
//     NAME ADDRESS 0       a block that a scene is about
//
// It defines malloc on top of mallocx, and so sees the C library's blocks too, whether jemalloc is
// shared or linked in and whatever its prefix.
#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef PREFIXED
#define JE(name) je_##name
#else
#define JE(name) name
#endif

enum {
	SLOTS = 1 << 15,
	HELD = 2000,
	THREADS = 4,
	STACK_BYTES = 128 << 10,
};

// Inverted, so that the record keeps no block reachable.
static _Atomic uintptr_t record[SLOTS];
static void *_Atomic held[HELD];
static pthread_barrier_t all_done;

static void replace(const void *block, uintptr_t old, uintptr_t new)
{
	for (size_t i = ((uintptr_t)block >> 3) % 32749;; i = (i + 1) % SLOTS) {
		uintptr_t expected = old;
		if (atomic_compare_exchange_strong(&record[i], &expected, new))
			return;
	}
}

static void *take(size_t size, int flags)
{
	void *block = JE(mallocx)(size ? size : 1, flags);
	replace(block, 0, ~(uintptr_t)block);
	return block;
}

static void give(void *block, int flags)
{
	if (block) {
		replace(block, ~(uintptr_t)block, 0);
		JE(dallocx)(block, flags);
	}
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are the C library's
void *malloc(size_t size)
{
	return take(size, 0);
}

void *calloc(size_t count, size_t size)
{
	return take(count * size, MALLOCX_ZERO);
}

void free(void *block)
{
	give(block, 0);
}

void *realloc(void *old, size_t size)
{
	if (!old)
		return take(size, 0);
	replace(old, ~(uintptr_t)old, 0);
	void *block = JE(rallocx)(old, size ? size : 1, 0);
	replace(block, 0, ~(uintptr_t)block);
	return block;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static void say(const char *name, uintptr_t first, size_t second)
{
	char line[128];
	(void)!write(STDOUT_FILENO, line,
	             snprintf(line, sizeof(line), "%s %zu %zu\n", name, (size_t)first, second));
}

static size_t below(uint64_t *state, size_t limit)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return (*state >> 33) % limit;
}

static void churn(uint64_t random, int flags)
{
	for (int i = 0; i < 3000; i++) {
		void *_Atomic *slot = &held[below(&random, HELD)];
		size_t roll = below(&random, 200);
		size_t size = 1 + below(&random, roll < 150   ? 200
		                                 : roll < 190 ? 4000
		                                 : roll < 199 ? 40000
		                                              : 400000);
		int align = below(&random, 20) ? 0 : MALLOCX_LG_ALIGN(4 + below(&random, 10));
		roll = below(&random, 10);
		void *block = roll < 1   ? realloc(atomic_exchange(slot, NULL), size)
		              : roll < 8 ? take(size, flags | align)
		                         : NULL;
		give(atomic_exchange(slot, block), flags);
	}
}

static void *work(void *argument)
{
	churn((uintptr_t)argument, 0);
	return NULL;
}

static void *work_and_wait(void *argument)
{
	work(argument);
	pthread_barrier_wait(&all_done);
	for (;;)
		pause();
}

// Every second thread ends, and one of the others runs on a stack from the heap.
static void threads(void)
{
	static char seeds[THREADS];
	pthread_barrier_init(&all_done, NULL, THREADS / 2 + 1);
	pthread_t started[THREADS];
	for (int i = 0; i < THREADS; i++) {
		pthread_attr_t attributes;
		pthread_attr_init(&attributes);
		pthread_attr_setstacksize(&attributes, STACK_BYTES);
		if (i == 0)
			pthread_attr_setstack(&attributes, take(STACK_BYTES, 0), STACK_BYTES);
		pthread_create(&started[i], &attributes, i % 2 ? work : work_and_wait, &seeds[i]);
	}
	for (int i = 1; i < THREADS; i += 2)
		pthread_join(started[i], NULL);
	pthread_barrier_wait(&all_done);
}

static void mix(void)
{
	static void *volatile oversize;
	churn(1, 0);
	oversize = take(9 << 20, 0);
	free(take(9 << 20, 0));
	(void)oversize;
}

static unsigned create(const char *what)
{
	unsigned number = 0;
	JE(mallctl)(what, &number, &(size_t){sizeof(number)}, NULL, 0);
	return number;
}

// Arenas and caches of the program's own, and some that it has destroyed.
static void explicit(void)
{
	for (int i = 0; i < 3; i++) {
		unsigned cache = create("tcache.create");
		churn(i, MALLOCX_ARENA(create("arenas.create")) | MALLOCX_TCACHE(cache));
		if (i == 1)
			JE(mallctl)("tcache.destroy", NULL, NULL, &cache, sizeof(cache));
	}
	unsigned arena = create("arenas.create");
	(void)!JE(mallocx)(100, MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE);
	char name[64];
	(void)snprintf(name, sizeof(name), "arena.%u.destroy", arena);
	JE(mallctl)(name, NULL, NULL, NULL, 0);
}

// Only stale slots of a thread cache, and the records of extents, point at these.
static void leak(void)
{
	for (int i = 0; i < 50; i++) {
		size_t size = i % 2 ? 3000 : 20000;
		free(take(size, 0));
		say("leaked", (uintptr_t)take(size, 0), 0);
	}
}

static void free_twice(int first, int second)
{
	static void *volatile neighbours[2];
	neighbours[0] = take(72, MALLOCX_TCACHE_NONE);
	void *block = take(72, MALLOCX_TCACHE_NONE);
	neighbours[1] = take(72, MALLOCX_TCACHE_NONE);
	say("victim", (uintptr_t)block, 0);
	give(block, first);
	JE(dallocx)(block, second);
	(void)neighbours;
}

static void twice_cached(void)
{
	free_twice(0, 0);
}

static void twice_mixed(void)
{
	free_twice(MALLOCX_TCACHE_NONE, 0);
}

static void twice_uncached(void)
{
	free_twice(MALLOCX_TCACHE_NONE, MALLOCX_TCACHE_NONE);
}

static void report(void)
{
	static const char *const names[] = {
	    "stats.allocated",
	    "stats.active",
	    "stats.arenas.4096.internal",
	    "stats.arenas.4096.tcache_bytes",
	    "stats.arenas.4096.pdirty",
	    "stats.arenas.4096.pmuzzy",
	    "stats.retained",
	    "arenas.page",
	};
	JE(mallctl)("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t));
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		size_t value;
		if (!JE(mallctl)(names[i], &value, &(size_t){sizeof(value)}, NULL, 0))
			say(names[i], value, 0);
	}
	for (size_t i = 0; i < SLOTS; i++)
		if (record[i]) // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is disguised
			say("live", ~record[i], JE(sallocx)((void *)~record[i], 0));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
	    {"mix", mix},
	    {"threads", threads},
	    {"explicit", explicit},
	    {"leak", leak},
	    {"twice-cached", twice_cached},
	    {"twice-mixed", twice_mixed},
	    {"twice-uncached", twice_uncached},
	};
	for (int i = 1; i < argc; i++)
		for (size_t j = 0; j < sizeof(scenes) / sizeof(*scenes); j++)
			if (strcmp(argv[i], scenes[j].name) == 0)
				scenes[j].play();
	report();
	abort();
}
