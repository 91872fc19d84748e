// Makes malloc mimalloc's, for a library that exports only its own names, as conda-forge's does.
#include <stddef.h>

#define FORWARD(type, name, parameters, arguments)                                                 \
	type mi_##name parameters;                                                                     \
	type name parameters;                                                                          \
	type name parameters                                                                           \
	{                                                                                              \
		return mi_##name arguments;                                                                \
	}

FORWARD(void *, malloc, (size_t size), (size))
FORWARD(void *, calloc, (size_t count, size_t size), (count, size))
FORWARD(void *, realloc, (void *block, size_t size), (block, size))
FORWARD(void *, reallocarray, (void *block, size_t count, size_t size), (block, count, size))
FORWARD(void *, memalign, (size_t alignment, size_t size), (alignment, size))
FORWARD(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
FORWARD(int, posix_memalign, (void **ret, size_t alignment, size_t size), (ret, alignment, size))
FORWARD(void *, valloc, (size_t size), (size))
FORWARD(void *, pvalloc, (size_t size), (size))
FORWARD(size_t, malloc_usable_size, (void *block), (block))

void mi_free(void *block);
void free(void *block);

void free(void *block)
{
	mi_free(block);
}
