// Allocates only through wrappers and libraries, as many times as its argument says, and aborts.
#include <stdlib.h>

enum {
	MOST = 1000
};

void *g_kept[4][MOST];

// In wrapped_library.c, which is built without debug information.
void *toolkit_malloc0(size_t size);
void *toolkit_table_new(void);

static void *xmalloc(size_t size)
{
	return malloc(size);
}

static void keep_through_wrappers(long i)
{
	g_kept[0][i] = toolkit_malloc0(1000);
	g_kept[1][i] = toolkit_table_new();
	g_kept[2][i] = xmalloc(1000);
}

static void keep_with_malloc(long i)
{
	g_kept[3][i] = malloc(100);
}

int main(int argc, char **argv)
{
	for (long i = 0; argc > 1 && i < atol(argv[1]) && i < MOST; i++) {
		keep_through_wrappers(i);
		keep_with_malloc(i);
	}
	abort();
}
