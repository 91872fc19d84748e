#include "base/map.h"

#include "base/alloc.h"

#include <string.h>

static uint64_t mix(uint64_t value)
{
	value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
	value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
	return value ^ value >> 32;
}

static struct ch_map_entry *probe(const struct ch_map *map, uint64_t key)
{
	size_t mask = map->capacity - 1;
	for (size_t at = mix(key) & mask;; at = (at + 1) & mask) {
		struct ch_map_entry *entry = &map->entries[at];
		if (!entry->value.number || entry->key == key)
			return entry;
	}
}

static void grow(struct ch_map *map)
{
	struct ch_map grown = {.capacity = map->capacity ? 2 * map->capacity : 8};
	grown.entries = ch_alloc_column(grown.capacity, sizeof(*grown.entries));
	for (size_t i = 0; i < map->capacity; i++) {
		if (map->entries[i].value.number) {
			*probe(&grown, map->entries[i].key) = map->entries[i];
			grown.count++;
		}
	}
	free(map->entries);
	*map = grown;
}

union ch_value ch_map_get(const struct ch_map *map, uint64_t key)
{
	return map->capacity ? probe(map, key)->value : (union ch_value){0};
}

union ch_value *ch_map_at(struct ch_map *map, uint64_t key)
{
	if (map->count * 4 >= map->capacity * 3)
		grow(map);
	struct ch_map_entry *entry = probe(map, key);
	if (!entry->value.number) {
		entry->key = key;
		map->count++;
	}
	return &entry->value;
}

bool ch_map_add(struct ch_map *map, uint64_t key)
{
	union ch_value *value = ch_map_at(map, key);
	bool is_new = !value->number;
	value->number = 1;
	return is_new;
}

void ch_map_release(struct ch_map *map)
{
	free(map->entries);
	*map = (struct ch_map){0};
}

uint64_t ch_hash_bytes(const void *bytes, size_t length)
{
	const char *in = bytes;
	uint64_t hash = length, word;
	for (; length >= 8; in += 8, length -= 8) {
		memcpy(&word, in, 8);
		hash = mix(hash ^ word);
	}
	word = 0;
	if (length)
		memcpy(&word, in, length);
	return mix(hash ^ word);
}
