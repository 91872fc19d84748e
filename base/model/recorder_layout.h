// What the recorder keeps in the memory of a 64-bit process, for a reader to find in a dump.
//
// The header lies in the library's data. It leads to a table from a block's address to the id of a
// stack, and to a store of records that only grows. A record is complete before its id is written
// anywhere, and one aligned store changes a slot, so the whole is consistent at every instant.
#pragma once

#include <stdint.h>

#define CH_RECORDER_MAGIC "coreheap:sites\x7f"

enum {
	CH_RECORDER_VERSION = 1,
	CH_RECORDER_DEPTH = 64, // the outer frames of a deeper stack are left out
};

enum {
	CH_RECORDER_STARTING = 1,
	CH_RECORDER_OUTRANKED = 2,  // another module's malloc comes first, so nothing is recorded
	CH_RECORDER_BYPASSED = 4,   // a library was loaded that binds to the allocator directly
	CH_RECORDER_STARVED = 8,    // there was no memory for some record
	CH_RECORDER_CUT_SHORT = 16, // a fork left it unable to unwind through new code
	CH_RECORDER_RECORDING = 32,
};

// The first three fields are the same in every version.
struct ch_recorder_header {
	char magic[16];
	uint64_t self; // its own address, which a copy of the library's file does not hold
	uint32_t version;
	uint32_t flags;
	uint64_t interval;    // the mean of the bytes between samples; 0 when all is recorded
	uint64_t allocator;   // the address of the malloc that does the work
	uint64_t directories; // the address of CH_RECORDER_DIRECTORIES addresses, each 0 until needed
	uint64_t chunks;      // the same, of CH_RECORDER_CHUNKS
};

// A directory holds the addresses of leaves, and a leaf a 32-bit slot for every 16 bytes. Blocks
// that start halfway between, which are few, have leaves of their own.
enum {
	CH_RECORDER_DIRECTORIES = 1 << 13,
	CH_RECORDER_LEAVES = 1 << 14,
	CH_RECORDER_SLOTS = 1 << 18,
	CH_RECORDER_WATCHED = 1, // in a slot, beside the id: the block is a library's link_map
};

struct ch_recorder_index {
	uint64_t directory; // may be out of range
	uint32_t leaf, slot;
};

static inline struct ch_recorder_index ch_recorder_index_of(uint64_t block)
{
	return (struct ch_recorder_index){block >> 35,
	                                  (block >> 22 << 1 | (block >> 3 & 1)) % CH_RECORDER_LEAVES,
	                                  (block >> 4) % CH_RECORDER_SLOTS};
}

// A record's id is its offset in the chunks, taken end to end: a multiple of 8, and 0 for none.
// No record crosses into another chunk.
enum {
	CH_RECORDER_CHUNKS = 1 << 12,
	CH_RECORDER_CHUNK_SIZE = 1 << 20,
};

struct ch_recorded_stack {
	// Its blocks were sampled with the probability 1 - exp(-charge / interval); or 0 for always.
	uint64_t charge;
	uint32_t depth;
	uint32_t places[]; // ids, innermost first
};

struct ch_recorded_place {
	uint64_t pc;     // a return address, or one more than where a signal struck
	uint32_t module; // an id
};

struct ch_recorded_module {
	uint64_t bias;
	uint32_t is_loaded;
	char name[244]; // of its file, without the folder
};
