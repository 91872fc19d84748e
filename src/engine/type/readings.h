// What pointers say that a block is, and the verdict where they differ.
#pragma once

#include "src/engine/type/edges.h"

// The readings that every scanner starts with.
enum {
	CH_READING_UNKNOWN,
	CH_READING_DISPUTED, // unknown too, because pointers disagree and the bytes do not settle it
};

void ch_readings_init(struct ch_scanner *scanner);

// Its `has_bytes`, `scope` and `next` are filled in.
uint32_t ch_reading_add(struct ch_scanner *scanner, const struct ch_reading *reading);
// The same, and the place remembers it.
uint32_t ch_reading_add_in(struct ch_scanner *scanner, struct ch_slot_place *place,
                           const struct ch_reading *reading);
// The reading of a block that a pointer in this place, which may be NULL, takes for this identity.
// A count beside the pointer is given as `used`, and otherwise CH_ALL_ELEMENTS.
uint32_t ch_reading_for(struct ch_scanner *scanner, struct ch_slot_place *place,
                        const struct ch_hit *hit, struct ch_identity identity, uint64_t used);
// By the block's own bytes.
uint32_t ch_reading_alone(struct ch_scanner *scanner, const struct ch_hit *hit,
                          struct ch_identity *part);

static inline uint32_t ch_verdict_of(const struct ch_scanner *scanner, ch_block block)
{
	return scanner->verdicts ? scanner->verdicts[block] : 0;
}

void ch_set_verdict(struct ch_scanner *scanner, ch_block block, uint32_t reading);

// Notes that a pointer gives this reading to a block that has its first edge. True if the block now
// has that reading, and has not been scanned by it.
bool ch_propose(struct ch_scanner *scanner, ch_block block, uint32_t reading);
// The same for a reading that the block is not to have before the next pass.
void ch_dissent(struct ch_scanner *scanner, ch_block block, uint32_t reading);

// Merges the readings of the pass into verdicts. True if some block was not scanned by its verdict.
bool ch_readings_settle(struct ch_scanner *scanner);
