// A C program whose C++ runtime arrives late, with the library that it is given.
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
	void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | (argc > 2 ? RTLD_DEEPBIND : 0)) : NULL;
	int (*run)(int) = library ? (int (*)(int))dlsym(library, "run") : NULL;
	if (!run)
		__builtin_abort();
	return run(1);
}
