// Allocates a little with whatever malloc it is given, and aborts. It also holds the names of
// allocators that it may not run, and with GLIBC_TOO it keeps a block in glibc's own heap.
#include <stdlib.h>
#include <string.h>

char names[] = "mimalloc: jemalloc: <jemalloc> Scudo ERROR: AddressSanitizer LeakSanitizer "
               "ThreadSanitizer MemorySanitizer TCMalloc musl libc ld-musl-x86_64.so.1";
void *volatile kept[64];

#ifdef BY_MI_NAMES
#include <mimalloc.h>
#define malloc mi_malloc
#define free mi_free
#endif

#ifdef GLIBC_TOO
void *glibc_malloc(size_t size) __asm__("__libc_malloc");
#endif

int main(void)
{
	for (size_t i = 1; i < 64; i++)
		kept[i] = memcpy(malloc(sizeof(names) + 24 * i), names, sizeof(names));
	for (size_t i = 3; i < 64; i += 3)
		free(kept[i]);
#ifdef GLIBC_TOO
	kept[0] = glibc_malloc(100);
#endif
	abort();
}
