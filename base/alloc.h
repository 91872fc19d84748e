// Allocation that does not fail: when memory runs out, the process says so and exits with 3.
// Outputs appear only once complete (output.h), so nothing is left half written. A count that
// comes from a file must be proved against the file's size before it is allocated for.
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define CH_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define CH_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CH_MAX(a, b) ((a) > (b) ? (a) : (b))
// -1, 0 or 1, for qsort.
#define CH_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

_Noreturn void ch_out_of_memory(void);

// For a program to call first. Most of a short run would go on faulting in its heap page by page.
void ch_alloc_prepare(void);

// Zeroed. Release with free().
void *ch_alloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *ch_realloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *ch_strdup(const char *text) __attribute__((malloc, returns_nonnull));
char *ch_strndup(const char *text, size_t most) __attribute__((malloc, returns_nonnull));
char *ch_format(const char *format, ...)
    __attribute__((format(printf, 1, 2), malloc, returns_nonnull));

#define CH_NEW(type) ((type *)ch_alloc(1, sizeof(type)))

// A zeroed array with an entry per block or edge, on huge pages when it is large.
// Release with free().
void *ch_alloc_column(size_t count, size_t size) __attribute__((malloc, returns_nonnull));

enum {
	CH_CACHE_LINE = 64
};

// As ch_alloc, for structs that are aligned to a cache line, so that threads share none.
void *ch_alloc_aligned(size_t count, size_t size) __attribute__((returns_nonnull));

// Scope guards. `CH_AUTO(ch_heap) *heap = NULL;` calls ch_heap_destroy at the end of the scope,
// once the type's header has said CH_DEFINE_AUTO(ch_heap). Every destroy function accepts NULL.
#define CH_DEFINE_AUTO(name)                                                                       \
	static inline void name##_cleanup(struct name **object)                                        \
	{                                                                                              \
		name##_destroy(*object);                                                                   \
	}
#define CH_AUTO(name) __attribute__((cleanup(name##_cleanup))) struct name
#define CH_AUTO_FREE __attribute__((cleanup(ch_free_cleanup), unused))
#define CH_MOVE(pointer)                                                                           \
	({                                                                                             \
		__auto_type moved_ = (pointer);                                                            \
		(pointer) = NULL;                                                                          \
		moved_;                                                                                    \
	})

void ch_free_cleanup(void *pointer_to_pointer);
