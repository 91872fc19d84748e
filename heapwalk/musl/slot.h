// The bytes that mallocng keeps in a slot, before and after the block.
//
// The four before a block are a zero, the slot's index with a count of spare bytes, and the block's
// distance from the first slot. A block may start some way into its slot, and the four bytes before
// the slot then say how far. A zero follows the block, and another the slot. If there are five or
// more spare bytes, their count is at the end of the slot.
#pragma once

#include "heapwalk/musl/state.h"

enum ch_musl_content {
	CH_MUSL_BLOCK,
	CH_MUSL_GROUP,
	CH_MUSL_FREED,      // the header is as free() leaves it
	CH_MUSL_BAD_HEADER, // the block is taken to be the whole slot
	CH_MUSL_OVERRUN,    // the block is known, but what follows it is wrong
	CH_MUSL_MISSING,    // from the dump
};

struct ch_musl_frame {
	enum ch_musl_content content;
	uint64_t offset, size; // of the block, in its slot
	int64_t fault;         // the place of the wrong byte, from the start of the slot
};

enum {
	// In place of a count of spare bytes.
	CH_MUSL_COUNT_AT_END = 5,
	CH_MUSL_HOLDS_GROUP = 6,
	CH_MUSL_STARTS_LATER = 7,
	CH_MUSL_FREED_HEADER = 0xff00, // all four bytes
};

// Reads a slot that its record says is taken. `bytes` are those of the whole group, or NULL if the
// dump lacks some.
struct ch_musl_frame ch_musl_read_slot(const struct ch_memory *memory,
                                       const struct ch_musl_group *group, unsigned index,
                                       const uint8_t *bytes);
