// Sorting by a number, several times faster than qsort.
#pragma once

#include <stddef.h>

// Stable, and ascending by the uint64_t that lies `key_offset` bytes into each item.
void ch_sort_by_key(void *items, size_t count, size_t size, size_t key_offset);
