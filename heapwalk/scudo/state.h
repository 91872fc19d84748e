// What is known about one copy of Scudo, and the steps that find it out, in their order.
#pragma once

#include "heapwalk/common/calls_in_flight.h"
#include "heapwalk/common/report.h"
#include "heapwalk/common/search.h"

#include <inttypes.h>

#define CH_SCUDO_LIBRARY "libclang_rt.scudo_standalone"

enum {
	CH_SCUDO_CLASSES = 45, // class 0 holds the batches of the free lists
	CH_SCUDO_HEADER = 16,  // lies before each block; only its first word is used
	CH_SCUDO_BATCH = 8176, // the size of a list of blocks in quarantine
	CH_SCUDO_PAGE = 4096,  // the least
};

enum ch_scudo_state {
	CH_SCUDO_AVAILABLE,
	CH_SCUDO_ALLOCATED,
	CH_SCUDO_QUARANTINED,
};

struct ch_scudo_header {
	unsigned class_id; // 0 for a block of the secondary allocator
	enum ch_scudo_state state;
	uint32_t size;   // that was asked for; in the secondary allocator, the bytes left after it
	uint32_t offset; // by which it was moved to align it
};

// What a header's checksum is made with.
struct ch_scudo_key {
	bool is_crc; // or else BSD's sum, on a CPU with no instruction for CRC-32C
	uint32_t cookie;
	uint64_t tag; // in the top byte of the address, on a CPU that may tag memory
};

struct ch_scudo_sample {
	uint64_t block, header;
};

typedef CH_ARRAY(struct ch_scudo_sample) ch_scudo_samples;

// The slots of one size class.
struct ch_scudo_region {
	uint64_t record; // the address of its RegionInfo's start of the region; 0 if that is lost
	uint64_t start, mapped, carved; // the last two are sizes
	uint64_t slot_size;
	CH_ARRAY(uint64_t) cached; // the slots in threads' caches; sorted
	uint64_t taken;            // slots whose headers show that they are on no free list
	bool is_unsure;            // some headers could not be read
};

struct ch_scudo {
	struct ch_walk *walk;
	const struct ch_memory *memory;
	struct ch_calls calls;
	uint32_t (*crc_tables)[256];
	struct ch_scudo_key key;

	struct ch_range variables; // the stretch of a module's data that holds the allocator
	struct ch_range self;      // the allocator, as far as it is known
	uint64_t table, stride;    // of the regions' records; 0 if they are lost
	struct ch_scudo_region regions[CH_SCUDO_CLASSES];
	uint64_t stats_list, secondary_stats, large_list; // each is 0 if it was not found
	size_t cache_count;
	bool has_all_caches;
};

// headers.c
void ch_scudo_make_crc_tables(struct ch_scudo *scudo);
// False if the checksum is wrong. `block` is the address that the program was given.
bool ch_scudo_unpack(const struct ch_scudo *scudo, uint64_t block, uint64_t word,
                     struct ch_scudo_header *ret);
// Finds the key that most of the samples fit. False if there is none.
bool ch_scudo_find_key(struct ch_scudo *scudo, const ch_scudo_samples *samples);

// regions.c
uint64_t ch_scudo_class_size(unsigned class_id);
// Sets `table` and `stride` if the records of the regions begin at the address.
bool ch_scudo_is_table(struct ch_scudo *scudo, uint64_t address);
// False unless the records and the mappings agree.
bool ch_scudo_read_table(struct ch_scudo *scudo);
// For a dump that has lost the table. False if there are no regions.
bool ch_scudo_salvage_regions(struct ch_scudo *scudo);
void ch_scudo_sample_regions(const struct ch_scudo *scudo, ch_scudo_samples *samples);
void ch_scudo_check_counts(struct ch_scudo *scudo);

// caches.c
void ch_scudo_find_statistics(struct ch_scudo *scudo);
void ch_scudo_read_caches(struct ch_scudo *scudo);

// secondary.c
void ch_scudo_find_large_list(struct ch_scudo *scudo);
void ch_scudo_sample_large(const struct ch_scudo *scudo, ch_scudo_samples *samples);
void ch_scudo_list_large(struct ch_scudo *scudo);

// blocks.c
void ch_scudo_list_regions(struct ch_scudo *scudo);
// guarded.c
void ch_scudo_list_guarded(struct ch_scudo *scudo);

// All ones for bytes that the dump lacks: no address, count or size has that value.
static inline uint64_t ch_scudo_word(const struct ch_scudo *scudo, uint64_t address)
{
	uint64_t word;
	return ch_memory_word(scudo->memory, address, &word) ? word : UINT64_MAX;
}

// To align a block, Scudo moves its header on, and leaves a marker and the distance in its place.
static inline uint64_t ch_scudo_offset(uint64_t first_word, uint64_t slot_size)
{
	uint64_t offset = first_word >> 32;
	bool is_marker = (uint32_t)first_word == 0x44554353 && offset % CH_SCUDO_HEADER == 0 &&
	                 offset + CH_SCUDO_HEADER <= slot_size;
	return is_marker ? offset : 0;
}
