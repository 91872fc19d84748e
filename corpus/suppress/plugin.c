// A library that allocates for its caller.
#include <stdlib.h>

void *plugin_open(void)
{
	return calloc(1, 104);
}
