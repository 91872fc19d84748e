// A hash table whose buckets are empty rings, as the bins of some allocators are.
#include <stdlib.h>

struct bucket {
	long count;
	void *next, *previous;
};

struct bucket *g_spare;
struct {
	unsigned long seed;
	struct bucket buckets[256];
} volatile g_table = {.seed = 0x9e3779b97f4a7c15};

int main(void)
{
	// Each ring links whole entries, which have two words before their links.
	for (int i = 0; i < 256; i++)
		g_table.buckets[i].next = g_table.buckets[i].previous = (long *)&g_table.buckets[i] - 1;
	g_spare = malloc(sizeof(*g_spare));
	abort();
}
