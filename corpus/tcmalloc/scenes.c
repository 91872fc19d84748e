// Puts tcmalloc into one state, prints "name value" lines about it, and aborts.
//
//     scenes statistics|roots|scribble
#include "say.h"

#include <gperftools/malloc_extension_c.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	BLOCKS = 20000,
	NEIGHBOURS = 24,
};

static void *volatile blocks[BLOCKS];

static size_t size_of_block(unsigned i)
{
	return i % 2000 == 1 ? 300000 + i : 8 + i % 23 * 40;
}

// Leaves free memory in a thread cache, the transfer cache, spans, and returned spans.
static void statistics(void)
{
	for (unsigned i = 0; i < BLOCKS; i++)
		blocks[i] = malloc(size_of_block(i));
	for (unsigned i = 0; i < BLOCKS; i++) {
		if (i % 7)
			free(blocks[i]);
		if (i == BLOCKS / 2)
			MallocExtension_ReleaseFreeMemory();
	}
	static const char *const names[] = {
	    "generic.current_allocated_bytes",   "generic.total_physical_bytes",
	    "tcmalloc.thread_cache_free_bytes",  "tcmalloc.transfer_cache_free_bytes",
	    "tcmalloc.central_cache_free_bytes", "tcmalloc.pageheap_free_bytes",
	    "tcmalloc.pageheap_unmapped_bytes",
	};
	for (size_t i = 0, value; i < sizeof(names) / sizeof(*names); i++)
		if (MallocExtension_GetNumericProperty(names[i], &value))
			say(names[i], value);
}

// Blocks that were cached and are then handed out again are still named by stale slots of the
// transfer cache and by stale spans.
static void *leak(void *unused)
{
	for (unsigned i = 0; i < BLOCKS; i++)
		blocks[i] = malloc(size_of_block(i));
	for (unsigned i = 0; i < BLOCKS; i++)
		free(blocks[i]);
	for (unsigned i = 0; i < BLOCKS; i++) {
		blocks[i] = calloc(1, size_of_block(i));
		say("leaked", (uintptr_t)blocks[i]);
		blocks[i] = NULL;
	}
	return unused;
}

// The program's own memory lies between tcmalloc's regions, and is all that holds some blocks.
static void *hold(void *unused)
{
	for (unsigned i = 0; i < NEIGHBOURS; i++) {
		void **own =
		    i % 2 ? sbrk(4096)
		          : mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		own[0] = calloc(1, 1 << 20);
		own[511] = calloc(1, 2000);
		say("held", (uintptr_t)own[0]);
		say("held", (uintptr_t)own[511]);
	}
	return unused;
}

// On a stack that is then unmapped, so that no stale word of it holds a block.
static void run_apart(void *(*function)(void *))
{
	size_t size = 1 << 18;
	void *stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, size);
	pthread_t thread;
	if (pthread_create(&thread, &attributes, function, NULL) || pthread_join(thread, NULL))
		_exit(1);
	munmap(stack, size);
}

// A write after free, over the link of a list in the thread's cache.
static void scribble(void)
{
	for (unsigned i = 0; i < 1000; i++)
		blocks[i] = malloc(i % 2 ? 200 : 700);
	say("size", malloc_usable_size(blocks[1]));
	for (unsigned i = 1; i < 20; i += 2)
		free(blocks[i]);
	memset(blocks[19], 'A', 8);
}

int main(int argc, char **argv)
{
	const char *scene = argc == 2 ? argv[1] : "";
	if (strcmp(scene, "statistics") == 0) {
		statistics();
	} else if (strcmp(scene, "roots") == 0) {
		run_apart(hold);
		run_apart(leak);
	} else if (strcmp(scene, "scribble") == 0) {
		scribble();
	} else {
		return 2;
	}
	abort();
}
