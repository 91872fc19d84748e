// A program with a malloc of its own that nobody knows.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char pool[1 << 20];
static size_t used;

void *malloc(size_t size)
{
	used += (size + 15) / 16 * 16;
	return used <= sizeof(pool) ? pool + sizeof(pool) - used : NULL;
}

void free(void *block)
{
	(void)block;
}

char *g_name;

int main(void)
{
	g_name = strdup("in no heap that can be walked");
	abort();
}
