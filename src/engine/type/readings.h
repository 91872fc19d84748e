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

// Text that is known only by its own bytes is searched for words, as an unknown block is.
static inline bool ch_is_untyped(const struct ch_scanner *scanner, uint32_t reading)
{
	const struct ch_identity *identity = &scanner->readings.items[reading]->identity;
	return reading == CH_READING_UNKNOWN ||
	       (identity->evidence == CH_EVIDENCE_TEXT && !identity->type);
}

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

// For a block that was scanned as untyped, and is about to be scanned by its verdict.
void ch_put_verdict_in_force(struct ch_scanner *scanner, ch_block block);
// Whether a pointer has disagreed with a block that had a type already.
bool ch_has_disputed_typed_block(const struct ch_scanner *scanner);
// Of all that pointers have said since the readings were last settled.
void ch_forget_dissent(struct ch_scanner *scanner);

// Merges the readings of the pass into verdicts. True if some block was not scanned by its verdict.
bool ch_readings_settle(struct ch_scanner *scanner);
