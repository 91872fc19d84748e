// An allocator that is safe in a signal handler, because it never reuses anything.
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

static _Alignas(16) char pool[64 << 20];
static atomic_size_t used;

static void *take(size_t size)
{
	size_t start = size < sizeof(pool) ? atomic_fetch_add(&used, (size + 16) / 16 * 16) : 0;
	return size < sizeof(pool) && start + size < sizeof(pool) ? pool + start : NULL;
}

void *malloc(size_t size)
{
	return take(size);
}

void *calloc(size_t count, size_t size)
{
	return take(count * size);
}

void *realloc(void *old, size_t size)
{
	void *block = take(size);
	return block && old ? memmove(block, old, size) : block;
}

void free(void *block)
{
	(void)block;
}
