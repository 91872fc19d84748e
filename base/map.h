// A hash table from 64-bit keys to integers or pointers. Zero-initialised, it is empty.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Zero means absent.
union ch_value {
	uint64_t number;
	void *pointer;
	const void *constant;
};

struct ch_map_entry {
	uint64_t key;
	union ch_value value;
};

// To visit every entry, go over `capacity` entries and pass by those whose value is zero.
struct ch_map {
	struct ch_map_entry *entries;
	size_t count, capacity;
};

union ch_value ch_map_get(const struct ch_map *map, uint64_t key);
// Where the key's value is kept; zero if it is new. Valid until the next call on this map.
union ch_value *ch_map_at(struct ch_map *map, uint64_t key) __attribute__((returns_nonnull));
// Uses the map as a set. True if the key is new.
bool ch_map_add(struct ch_map *map, uint64_t key);
void ch_map_release(struct ch_map *map);

#define CH_AUTO_MAP __attribute__((cleanup(ch_map_release))) struct ch_map

static inline uint64_t ch_key_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

uint64_t ch_hash_bytes(const void *bytes, size_t length);
