// Prints the blocks that a static libc allocates before main, in the form of scenes.c. Link it with
// -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free.
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define WRAPPER(result, name, parameters)                                                          \
	result real_##name parameters __asm__("__real_" #name);                                        \
	result wrap_##name parameters __asm__("__wrap_" #name);                                        \
	result wrap_##name parameters

static void *blocks[64];
static bool has_started;

static void *replace(void *old, void *block)
{
	for (size_t i = 0; !has_started && i < sizeof(blocks) / sizeof(*blocks); i++) {
		if (blocks[i] == old) {
			blocks[i] = block;
			break;
		}
	}
	return block;
}

WRAPPER(void *, malloc, (size_t size))
{
	return replace(NULL, real_malloc(size));
}

WRAPPER(void *, calloc, (size_t count, size_t size))
{
	return replace(NULL, real_calloc(count, size));
}

WRAPPER(void *, realloc, (void *old, size_t size))
{
	return replace(old, real_realloc(old, size));
}

WRAPPER(void, free, (void *block))
{
	replace(block, NULL);
	real_free(block);
}

__attribute__((constructor)) static void report(void)
{
	has_started = true;
	for (size_t i = 0; i < sizeof(blocks) / sizeof(*blocks); i++) {
		if (!blocks[i])
			continue;
		char line[64];
		int length = snprintf(line, sizeof(line), "live %zu %zu\n", (size_t)blocks[i],
		                      malloc_usable_size(blocks[i]));
		if (write(STDOUT_FILENO, line, length) != length)
			_exit(1);
	}
}
