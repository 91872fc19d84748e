// One list of as many nodes as the argument says.
#include <stdlib.h>

struct node {
	struct node *next;
	long value;
};

struct node *g_list;

int main(int argc, char **argv)
{
	for (long i = argc > 1 ? atol(argv[1]) : 0; i > 0; i--) {
		struct node *node = malloc(sizeof(*node));
		if (!node)
			return 1;
		*node = (struct node){g_list, i};
		g_list = node;
	}
	__asm__ volatile("" : : : "memory");
	abort();
}
