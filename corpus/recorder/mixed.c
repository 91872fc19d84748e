// Three functions keep known amounts in one array, in a strict rhythm and among blocks that come
// and go. Those are freed behind the recorder's back. Then it aborts.
#include <dlfcn.h>
#include <stdlib.h>

enum {
	ROUNDS = 40000
};

void *volatile kept[5 * ROUNDS];
static size_t count;

#define KEEPER(name, size)                                                                         \
	__attribute__((noinline)) static void name(void)                                               \
	{                                                                                              \
		kept[count++] = malloc(size);                                                              \
	}

KEEPER(small, 24)
KEEPER(medium, 232)
KEEPER(large, 20008)

static void (*free_unseen)(void *);

// dlopen keeps a block, and main must be the site of none.
__attribute__((noinline)) static void find_free(void)
{
	free_unseen = (void (*)(void *))dlsym(dlopen("libc.so.6", RTLD_NOW), "free");
}

int main(void)
{
	find_free();
	for (int round = 0; round < ROUNDS; round++) {
		void *volatile passing = malloc(232);
		free_unseen(passing);
		medium();
		for (int i = 0; i < 3; i++)
			small();
		if (round % 100 == 0)
			large();
	}
	abort();
}
