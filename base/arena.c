#include "base/arena.h"

#include "base/alloc.h"

#include <stdint.h>
#include <string.h>

enum {
	PAGE_BYTES = 64 << 10
};

struct ch_arena_page {
	struct ch_arena_page *next;
	char bytes[];
};

static char *add_page(struct ch_arena *arena, size_t bytes)
{
	struct ch_arena_page *page = ch_alloc(1, sizeof(*page) + bytes);
	page->next = arena->pages;
	arena->pages = page;
	return page->bytes;
}

void *ch_arena_alloc(struct ch_arena *arena, size_t count, size_t size)
{
	size_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
		ch_out_of_memory();
	bytes = bytes ? (bytes + 7) & ~(size_t)7 : 8;
	if (bytes > PAGE_BYTES / 4)
		return add_page(arena, bytes);
	if (bytes > arena->left) {
		arena->next = add_page(arena, PAGE_BYTES);
		arena->left = PAGE_BYTES;
	}
	arena->next += bytes;
	arena->left -= bytes;
	return arena->next - bytes;
}

void *ch_arena_copy(struct ch_arena *arena, const void *items, size_t count, size_t size)
{
	void *copy = ch_arena_alloc(arena, count, size);
	return count ? memcpy(copy, items, count * size) : copy;
}

char *ch_arena_strdup(struct ch_arena *arena, const char *text)
{
	return ch_arena_copy(arena, text, strlen(text) + 1, 1);
}

void ch_arena_release(struct ch_arena *arena)
{
	for (struct ch_arena_page *page = arena->pages, *next; page; page = next) {
		next = page->next;
		free(page);
	}
	*arena = (struct ch_arena){0};
}
