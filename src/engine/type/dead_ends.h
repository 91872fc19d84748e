// A dead end is a static object that holds nothing, as one type of pointer reads it. Millions of
// pointers may lead to a sentinel, a small integer or a table of functions, and none is followed.
#pragma once

#include "src/engine/type/scanner.h"

void ch_dead_end_add(struct ch_scanner *scanner, const struct ch_slot_place *place,
                     uint64_t address);
void ch_dead_ends_forget(struct ch_dead_ends *dead_ends);
bool ch_dead_end_look_up(const struct ch_dead_ends *dead_ends, uint64_t key);

static inline uint64_t ch_dead_end_key(const struct ch_slot_place *place, uint64_t address)
{
	return address ^ (uint64_t)place->target->id << 47;
}

// Neighbours in an array of small objects get different slots.
static inline uint64_t *ch_dead_end_slot(const struct ch_dead_ends *dead_ends, uint64_t key)
{
	return &dead_ends->recent[(key >> 4 ^ key >> 47) % CH_RECENT_DEAD_ENDS];
}

static inline bool ch_is_recent_dead_end(const struct ch_dead_ends *dead_ends, uint64_t key)
{
	return __atomic_load_n(ch_dead_end_slot(dead_ends, key), __ATOMIC_RELAXED) == key;
}

// The place is open, and has a target.
static inline bool ch_is_dead_end(const struct ch_scanner *scanner,
                                  const struct ch_slot_place *place, uint64_t address)
{
	if (!ch_is_near_module(&scanner->typer, address) || !scanner->dead_ends.recent || place->hint)
		return false;
	const uint64_t key = ch_dead_end_key(place, address);
	return ch_is_recent_dead_end(&scanner->dead_ends, key) ||
	       ch_dead_end_look_up(&scanner->dead_ends, key);
}
