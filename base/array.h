// Growing arrays. Zero-initialised, one is empty; release it with CH_ARRAY_RELEASE.
#pragma once

#include "base/alloc.h"

#define CH_ARRAY(type)                                                                             \
	struct {                                                                                       \
		__typeof__(type) *items;                                                                   \
		size_t count, capacity;                                                                    \
	}

// Under a sanitizer a short array moves on every push, so that a pointer kept across one is caught.
static inline size_t ch_array_next_capacity(size_t capacity)
{
#ifdef COREHEAP_SANITIZED
	if (capacity < 128)
		return capacity + 1;
#endif
	return capacity ? 2 * capacity : 8;
}

// Appends a value, which must not be read from the same array.
#define CH_PUSH(array, ...)                                                                        \
	do {                                                                                           \
		__auto_type array_ = (array);                                                              \
		if (array_->count == array_->capacity) {                                                   \
			array_->capacity = ch_array_next_capacity(array_->capacity);                           \
			array_->items = ch_realloc(array_->items, array_->capacity, sizeof(*array_->items));   \
		}                                                                                          \
		array_->items[array_->count] = (__VA_ARGS__);                                              \
		array_->count++;                                                                           \
	} while (0)

// `item` points at each element in turn. The array must not grow meanwhile.
#define CH_FOR_EACH(item, array)                                                                   \
	for (__auto_type(item) = (array)->items; (item) && (item) < (array)->items + (array)->count;   \
	     (item)++)

#define CH_SORT(array, compare)                                                                    \
	do {                                                                                           \
		if ((array)->count > 1)                                                                    \
			qsort((array)->items, (array)->count, sizeof(*(array)->items), compare);               \
	} while (0)

#define CH_ARRAY_RELEASE(array)                                                                    \
	do {                                                                                           \
		free((array)->items);                                                                      \
		(array)->items = NULL;                                                                     \
		(array)->count = (array)->capacity = 0;                                                    \
	} while (0)
