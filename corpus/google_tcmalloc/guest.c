// workerd and mongod export the malloc of Google's TCMalloc. A program of the corpus that is linked
// with this, by guest.map, is a library to preload into either. Its `main` then runs in place of
// the host's, so no server starts.
#include <dlfcn.h>

typedef int main_function(int argc, char **argv, char **environment);
typedef int start_function(main_function *own_main, int argc, char **argv, void *init, void *fini,
                           void *loader_fini, void *stack_end);

main_function guest_main __asm__("main");
start_function start __asm__("__libc_start_main");

int start(main_function *own_main, int argc, char **argv, void *init, void *fini, void *loader_fini,
          void *stack_end)
{
	(void)own_main;
	start_function *next = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
	return next(guest_main, argc, argv, init, fini, loader_fini, stack_end);
}
