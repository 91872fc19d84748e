#include "reach/note.h"

static long *cache;

void fill_other_cache()
{
	cache = note("known", new long[100], "long[]|other.cpp::cache");
	keep(cache);
}
