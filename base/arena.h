// Many small objects that are released together. Zero-initialised, an arena is empty.
#pragma once

#include <stddef.h>

struct ch_arena {
	struct ch_arena_page *pages;
	char *next;
	size_t left;
};

// Zeroed, and aligned for pointers and 64-bit integers.
void *ch_arena_alloc(struct ch_arena *arena, size_t count, size_t size)
    __attribute__((returns_nonnull));
void *ch_arena_copy(struct ch_arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));
char *ch_arena_strdup(struct ch_arena *arena, const char *text) __attribute__((returns_nonnull));
void ch_arena_release(struct ch_arena *arena);

#define CH_ARENA_NEW(arena, type) ((type *)ch_arena_alloc(arena, 1, sizeof(type)))
