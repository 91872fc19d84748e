// Signs that a block or a mapping is the slab of a pool that no walker knows.
#pragma once

#include "src/engine/type/scanner.h"

enum {
	CH_SMALLEST_SLAB = 1024
};

enum ch_pool_clue {
	CH_CLUE_OBJECT,     // a pointer to a struct, a container or a `void *` leads to a place inside
	CH_CLUE_RAW_MEMORY, // a `void *` or a pointer to bytes leads to the start
};

void ch_add_pool_clue(struct ch_scanner *scanner, const struct ch_hit *hit, enum ch_pool_clue clue);

static inline void ch_note_pool_clue(struct ch_scanner *scanner, const struct ch_hit *hit,
                                     enum ch_pool_clue clue)
{
	if (hit->size >= CH_SMALLEST_SLAB)
		ch_add_pool_clue(scanner, hit, clue);
}

// For an object that lies in no block.
void ch_note_object_in_mapping(struct ch_scanner *scanner, struct ch_range object);

// For an untyped word that leads into the mapping and to no block. The flags are a pointer's.
void ch_note_word_to_mapping(struct ch_scanner *scanner, const struct ch_range *mapping,
                             uint64_t address, uint8_t flags, bool has_owner);

// Once the roots have been followed: turns the clues into the evidence's suspects.
void ch_suspect_pools(struct ch_scanner *scanner);
void ch_forget_pool_clues(struct ch_scanner *scanner);
