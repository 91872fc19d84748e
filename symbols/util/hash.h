// Keys for maps.
#pragma once

#include "base/map.h"

#include <string.h>

static inline uint64_t ch_hash_text(const char *text)
{
	return text ? ch_hash_bytes(text, strlen(text)) : 0;
}

static inline uint64_t ch_hash_pair(uint64_t first, uint64_t second)
{
	return ch_hash_bytes((uint64_t[]){first, second}, 2 * sizeof(uint64_t));
}
