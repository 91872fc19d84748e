// The address space of a dumped process. It only points into the dump, and is safe to read from
// several threads. Bytes that the dump lacks are missing, never zero.
#pragma once

#include "base/cursor.h"
#include "base/ranges.h"

enum {
	CH_READ = 1,
	CH_WRITE = 2,
	CH_EXECUTE = 4
};

// Address 0 stands for "none" everywhere, and a member of a null pointer must not be readable. So
// no mapping or module of a process starts below this.
enum {
	CH_LOWEST_ADDRESS = 4096
};

// One mapping of the process.
struct ch_segment {
	uint64_t start, end;
	const uint8_t *bytes;
	uint64_t present; // the dump holds this many bytes from the start
	uint64_t lost;    // and should hold this many more, but was cut short
	unsigned access;
	const char *path; // the mapped file; NULL for anonymous memory
	uint64_t file_offset;
	bool is_deleted;      // the file has no name any more, or never had one
	bool is_continuation; // of the mapping before it, which the dump holds in pieces
	bool is_unused_stack; // left out because it lies below a stack pointer
};

struct ch_run {
	uint64_t address, size;
	const uint8_t *bytes;
};

struct ch_memory {
	unsigned word_size;
	CH_ARRAY(struct ch_segment) segments; // by address, and disjoint
	uint32_t *guesses; // by a hash of the address: the index of a segment that may hold it; or NULL
	ch_ranges zeros;   // present, but known to be zero (file holes): a scan need not touch them
	CH_ARRAY(struct ch_run) joined; // mapped to put segments side by side, and released with this
};

// Sorts the segments, for the queries below. False if some overlapped and had to be trimmed.
bool ch_memory_finish(struct ch_memory *memory);
void ch_memory_release(struct ch_memory *memory);
// Takes what lies below CH_LOWEST_ADDRESS out of finished memory. False if it could hold a pointer.
bool ch_memory_drop_null_page(struct ch_memory *memory);
// Whether a process with this size of word could have such a range.
bool ch_memory_is_addressable(const struct ch_memory *memory, uint64_t start, uint64_t size);

// The mapping that contains the address, or NULL.
const struct ch_segment *ch_memory_segment(const struct ch_memory *memory, uint64_t address);
// The first mapping that ends after the address, or NULL.
const struct ch_segment *ch_memory_segment_after(const struct ch_memory *memory, uint64_t address);

enum {
	CH_GUESSES = 1 << 13,
	CH_GUESS_SHIFT = 18
};

static inline size_t ch_guess_for(uint64_t address)
{
	return ((address >> CH_GUESS_SHIFT) + (address >> 32)) % CH_GUESSES;
}

// The mapping whose present bytes contain the address; or NULL, if only a search would find it.
static inline const struct ch_segment *ch_memory_guess(const struct ch_memory *memory,
                                                       uint64_t address)
{
	size_t guess = memory->guesses ? memory->guesses[ch_guess_for(address)] : 0;
	if (guess >= memory->segments.count)
		return NULL;
	const struct ch_segment *segment = &memory->segments.items[guess];
	return address - segment->start < segment->present ? segment : NULL;
}

const uint8_t *ch_memory_search_bytes(const struct ch_memory *memory, uint64_t address,
                                      uint64_t size);

// The bytes in place, or NULL unless all are present and adjacent in the dump.
static inline const uint8_t *ch_memory_bytes(const struct ch_memory *memory, uint64_t address,
                                             uint64_t size)
{
	const struct ch_segment *segment = ch_memory_guess(memory, address);
	return segment && size <= segment->present - (address - segment->start)
	           ? segment->bytes + (address - segment->start)
	           : ch_memory_search_bytes(memory, address, size);
}

// False unless all the bytes are present.
bool ch_memory_read(const struct ch_memory *memory, uint64_t address, size_t size, void *out);
bool ch_memory_word(const struct ch_memory *memory, uint64_t address, uint64_t *word);
// A copy that the caller frees, or NULL unless the terminator lies within `most` bytes.
char *ch_memory_string(const struct ch_memory *memory, uint64_t address, size_t most);

// For scanning: takes from the front of `rest` the next run of bytes that are present and not
// known to be zero. False at the end.
bool ch_memory_next_run(const struct ch_memory *memory, struct ch_range *rest, struct ch_run *run);
