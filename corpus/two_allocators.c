// Allocates from several allocators in turn, so that their memory interleaves, and aborts.
//
//     two_allocators LIBRARY...
//
// The libraries must be loaded already. It prints "LIBRARY ADDRESS" and "size SIZE" for each block
// that it keeps, and "freed ADDRESS" for the others.
#include "say.h"

#include <dlfcn.h>
#include <stdlib.h>

enum {
	BLOCKS = 3000,
	MOST_LIBRARIES = 4,
};

struct allocator {
	void *(*allocate)(size_t);
	void (*release)(void *);
	size_t (*measure)(void *);
};

void *g_blocks[MOST_LIBRARIES][BLOCKS];

static struct allocator find(const char *name)
{
	void *library = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
	if (!library)
		exit(1);
	return (struct allocator){(void *(*)(size_t))dlsym(library, "malloc"),
	                          (void (*)(void *))dlsym(library, "free"),
	                          (size_t(*)(void *))dlsym(library, "malloc_usable_size")};
}

int main(int argc, char **argv)
{
	int count = argc - 1;
	if (count > MOST_LIBRARIES)
		return 2;
	struct allocator allocators[MOST_LIBRARIES];
	for (int n = 0; n < count; n++)
		allocators[n] = find(argv[n + 1]);
	for (size_t i = 0; i < BLOCKS; i++) {
		for (int n = 0; n < count; n++)
			g_blocks[n][i] = allocators[n].allocate(i % 500 ? 16 + i % 37 * 90 : 400000);
	}
	for (int n = 0; n < count; n++) {
		for (size_t i = 0; i < BLOCKS; i++) {
			say(i % 3 ? argv[n + 1] : "freed", (uintptr_t)g_blocks[n][i]);
			if (i % 3) {
				say("size", allocators[n].measure(g_blocks[n][i]));
			} else {
				allocators[n].release(g_blocks[n][i]);
				g_blocks[n][i] = NULL;
			}
		}
	}
	abort();
}
