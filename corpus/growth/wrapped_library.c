// The library of wrapped.c.
#include <stdlib.h>

void *toolkit_malloc0(size_t size);
void *toolkit_table_new(void);

void *toolkit_malloc0(size_t size)
{
	return calloc(1, size);
}

void *toolkit_table_new(void)
{
	return toolkit_malloc0(1000);
}
