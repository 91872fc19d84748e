// Gives a program the copy of mimalloc inside Apache Arrow's library, which does not export it.
// Arrow's linker has dropped the functions that it does not call, and so every way to make a heap.
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include <mimalloc.h>

// NOLINTBEGIN(performance-no-int-to-ptr): the loader gives the base as an integer
#define IN_ARROW(function) ((__typeof__(function) *)(base + offset_of_##function))

// dumps.sh defines these, from the library's symbol table.
extern const char arrow_path[];
extern const unsigned long offset_of_mi_malloc_aligned, offset_of_mi_free, offset_of_mi_usable_size;

static uintptr_t base;

static __attribute__((constructor)) void load(void)
{
	struct link_map *map;
	void *library = dlopen(arrow_path, RTLD_LAZY);
	if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
		exit(1);
	base = map->l_addr;
}

void *mi_malloc_aligned(size_t size, size_t alignment)
{
	return IN_ARROW(mi_malloc_aligned)(size, alignment);
}

void *mi_malloc(size_t size)
{
	return mi_malloc_aligned(size, sizeof(void *));
}

void mi_free(void *block)
{
	IN_ARROW(mi_free)(block);
}

size_t mi_usable_size(const void *block)
{
	return IN_ARROW(mi_usable_size)(block);
}
// NOLINTEND(performance-no-int-to-ptr)
