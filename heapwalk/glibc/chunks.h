// Following chunks from each to the next.
#pragma once

#include "heapwalk/glibc/state.h"

// Reads chunks of one arena, up to a limit. Each thread needs its own.
struct ch_glibc_reader {
	const struct ch_glibc *glibc;
	const struct ch_glibc_arena *arena;
	uint64_t end;
	uint64_t budget; // of steps, for all searches: bytes can be arranged to make them quadratic
	struct ch_run window;
};

struct ch_glibc_reader ch_glibc_reader_over(const struct ch_glibc *glibc,
                                            const struct ch_glibc_arena *arena,
                                            struct ch_range range);

struct ch_glibc_chain {
	uint64_t chunks;
	uint64_t end;  // of the memory that it accounts for
	bool closed;   // by fenceposts or the top chunk
	bool anchored; // the arena's top, or a chunk on its bins, is among them
};

// Follows at most `most` sound chunks.
struct ch_glibc_chain ch_glibc_survey(struct ch_glibc_reader *reader, uint64_t chunk,
                                      uint64_t most);
// The first place from the address on where a convincing chain starts, or 0.
uint64_t ch_glibc_find_chain(struct ch_glibc_reader *reader, uint64_t address);

// Fills the region's blocks, foreign ranges and notes. It changes nothing else.
void ch_glibc_walk_region(const struct ch_glibc *glibc, struct ch_glibc_region *region);
