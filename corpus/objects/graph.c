// `graph SEED` makes a random graph, and prints each vertex with its size and what it points to.
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	COUNT = 300,
	ROOTS = 3
};

struct vertex {
	struct vertex *edges[3];
	long weight;
};

struct vertex *g_roots[ROOTS];

int main(int argc, char **argv)
{
	srandom(argc > 1 ? strtoul(argv[1], NULL, 10) : 1);
	struct vertex **all = calloc(COUNT, sizeof(struct vertex *));
	for (size_t i = 0; i < COUNT; i++) {
		all[i] = calloc(1, sizeof(struct vertex));
		struct vertex **place = &g_roots[i % ROOTS];
		while (i >= ROOTS && *place)
			place = &all[random() % i]->edges[random() % 3];
		*place = all[i];
	}
	for (size_t i = 0; i < COUNT; i++) {
		if (!all[i]->edges[2] && random() % 4 == 0)
			all[i]->edges[2] = all[random() % COUNT];
		printf("%p %zu %p %p %p\n", (void *)all[i], malloc_usable_size(all[i]),
		       (void *)all[i]->edges[0], (void *)all[i]->edges[1], (void *)all[i]->edges[2]);
	}
	free(all);
	fflush(stdout);
	abort();
}
