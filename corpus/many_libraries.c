// As a library (-DLIBRARY) it holds one block. As a program it loads its arguments, and aborts.
#include <dlfcn.h>
#include <stdlib.h>

#ifdef LIBRARY
struct item {
	long values[5];
};

static struct item *volatile g_item;

__attribute__((constructor)) static void make_item(void)
{
	g_item = calloc(1, sizeof(*g_item));
}
#else
int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!dlopen(argv[i], RTLD_NOW))
			return 1;
	}
	abort();
}
#endif
