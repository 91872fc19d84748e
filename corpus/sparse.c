// Fragments the heap: frees all but one block in each 64, prints "name value" lines about what is
// left and what the allocator says of it, and aborts.
#include "say.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	MADE = 64000,
	ONE_IN = 64,
	DENSE = 2000,
	LARGE = 3 << 20,
};

struct survivor {
	char text[152];
};

struct packed {
	char text[408];
};

struct survivor *g_survivors[MADE / ONE_IN];
struct packed *g_packed[DENSE];
char *g_large;
static void *volatile doomed[MADE];

// On a thread of its own, which glibc gives an arena.
static void *pack(void *unused)
{
	for (unsigned i = 0; i < DENSE; i++)
		g_packed[i] = calloc(1, sizeof(*g_packed[i]));
	return unused;
}

static void scatter(void)
{
	for (unsigned i = 0; i < MADE; i++)
		doomed[i] = calloc(1, sizeof(struct survivor));
	for (unsigned i = 0; i < MADE; i++) {
		if (i % ONE_IN)
			free(doomed[i]);
		else
			g_survivors[i / ONE_IN] = doomed[i];
		doomed[i] = NULL;
	}
	for (unsigned i = 0; i < MADE / ONE_IN; i++)
		say("survivor", (uintptr_t)g_survivors[i]);
	say("survivor_size", malloc_usable_size(g_survivors[0]));
	say("packed_size", malloc_usable_size(g_packed[0]));
}

static void say_statistics(int (*property)(const char *, size_t *))
{
	static const char *const names[] = {
	    "generic.current_allocated_bytes",    "tcmalloc.thread_cache_free_bytes",
	    "tcmalloc.transfer_cache_free_bytes", "tcmalloc.pageheap_free_bytes",
	    "tcmalloc.pageheap_unmapped_bytes",
	};
	for (size_t i = 0, value; property && i < sizeof(names) / sizeof(*names); i++)
		if (property(names[i], &value))
			say(names[i], value);
	struct mallinfo2 info = mallinfo2();
	say("free_chunks", info.ordblks);
	say("free_bytes", info.fordblks - info.fsmblks);
	say("mapped_chunks", info.hblks);
}

int main(void)
{
	void *property = dlsym(RTLD_DEFAULT, "MallocExtension_GetNumericProperty");
	void (*release)(void) =
	    (void (*)(void))dlsym(RTLD_DEFAULT, "MallocExtension_ReleaseFreeMemory");
	pthread_t thread;
	if (pthread_create(&thread, NULL, pack, NULL) || pthread_join(thread, NULL))
		return 1;
	g_large = calloc(1, LARGE);
	doomed[0] = malloc(LARGE);
	void *spare = doomed[0];
	scatter();
	free(spare);
	if (release)
		release();
	say_statistics((int (*)(const char *, size_t *))property);
	abort();
}
