// Keeps a list of as many orders as its argument says, and leaks a little. The web page's tests
// give HOSTILE a name that they can replace with markup.
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct order {
	struct order *next;
	long id;
	char *note;
};

struct HOSTILE {
	long words[125];
};

struct order *g_orders;
struct HOSTILE *HOSTILE;
void *volatile g_last;

int main(int argc, char **argv)
{
	setbuf(stdout, NULL);
	size_t bytes = 0;
	for (long id = 0; argc > 1 && id < strtol(argv[1], NULL, 10); id++) {
		struct order *order = malloc(sizeof(*order));
		*order = (struct order){g_orders, id, strdup("card 4929-1187")};
		g_orders = order;
		bytes += malloc_usable_size(order);
		if (!id)
			printf("first %ju\n", (uintmax_t)(uintptr_t)order);
	}
	HOSTILE = calloc(1, sizeof(*HOSTILE));
	for (int i = 0; i < 8; i++)
		g_last = calloc(1, 40);
	printf("bytes %zu\n", bytes);
	abort();
}
