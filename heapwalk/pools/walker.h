// The contract between pools.c and the walker of one pool, and what the walkers share. Only 64-bit
// processes are walked, so a record is read as an array of 8-byte words.
#pragma once

#include "heapwalk/pools/pools.h"

enum {
	CH_POOL_WORD = 8,
	CH_POOL_BLOCK_WORDS = 12,
	CH_POOL_SMALLEST_PROBED = CH_POOL_WORD * CH_POOL_BLOCK_WORDS,
};

// A live block, or a stretch of writable memory outside every allocator, with its first words.
struct ch_pool_block {
	uint64_t address, size;
	bool is_mapping;
	uint64_t words[CH_POOL_BLOCK_WORDS]; // zero past its end
};

struct ch_found_slab {
	struct ch_slab slab;
	size_t first_object, object_count;
};

struct ch_pool_walk {
	const struct ch_process *process;
	const struct ch_memory *memory;
	const struct ch_blocks *live;
	const struct ch_pool_symbols *symbols;
	const struct ch_pool_walker *walker; // the one at work
	ch_ranges managed;                   // by any allocator; normalized
	ch_ranges mappings;                  // writable, and outside allocators and modules; normalized
	ch_warnings *warnings;

	// What has been found, in any order. pools.c checks and sorts it.
	struct ch_pools *result; // only its pools, stated rows and arena are written meanwhile
	CH_ARRAY(struct ch_found_slab) slabs;
	CH_ARRAY(struct ch_range) objects;
	struct ch_map names, pool_numbers;
};

// A walker runs if one of its modules is loaded, if the executable imports its symbol, or if
// `probe` accepts one of a sample of blocks and mappings. With its `library` loaded, the sample is
// every block. None of those proves anything: `walk` must.
struct ch_pool_walker {
	const char *name;
	const char *modules[2]; // how the file's name starts
	const char *library;    // the same, for one that is often loaded with its pool unused
	const char *import;     // a part of the symbol's name
	bool (*probe)(const struct ch_pool_walk *walk, const struct ch_pool_block *block);
	void (*walk)(struct ch_pool_walk *walk);
};

// Reading.

// False unless all are in the dump.
static inline bool ch_pool_read(const struct ch_pool_walk *walk, uint64_t address, size_t count,
                                uint64_t *words)
{
	return address % CH_POOL_WORD == 0 &&
	       ch_memory_read(walk->memory, address, count * CH_POOL_WORD, words);
}

static inline uint32_t ch_low_half(uint64_t word)
{
	return word;
}

static inline uint32_t ch_high_half(uint64_t word)
{
	return word >> 32;
}

// `unit` is a power of two.
static inline uint64_t ch_pool_align(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) & -unit;
}

// Whether malloc could have answered a request for `asked` bytes with a block of this size.
static inline bool ch_pool_fits(uint64_t asked, uint64_t size)
{
	return asked <= size && size - asked <= asked / 4 + (asked < 4096 ? 64 : 8192);
}

// False if the dump lacks its first words.
bool ch_pool_load(const struct ch_pool_walk *walk, uint64_t address, uint64_t size,
                  struct ch_pool_block *block);
// The live block that starts at the address.
bool ch_pool_block_at(const struct ch_pool_walk *walk, uint64_t address,
                      struct ch_pool_block *block);
// Goes over the live blocks of at least `least` bytes. `next` starts as 0.
bool ch_pool_next_block(const struct ch_pool_walk *walk, uint64_t least, size_t *next,
                        struct ch_pool_block *block);
// The extent of a slab for which a pool asked `size` bytes: the live block at the address, or just
// those bytes if they are mapped outside every allocator.
bool ch_pool_extent(const struct ch_pool_walk *walk, uint64_t address, uint64_t size,
                    struct ch_range *extent);
// Whether the address is in a module, as that of a function, a vtable or a constant is.
bool ch_pool_is_static(const struct ch_pool_walk *walk, uint64_t address);
// The printable string at the address, if it is a constant of a binary; else NULL. Any other text
// may be the program's data. The result lasts as long as the pools.
const char *ch_pool_constant_text(struct ch_pool_walk *walk, uint64_t address);

// Visits all memory that can hold a variable or a live block. It costs a pass over the dump.
void ch_pool_each_run(const struct ch_pool_walk *walk,
                      void (*visit)(void *context, struct ch_run run), void *context);

// Reporting.

// Equal pools get one number. The name is copied.
uint32_t ch_pool_add(struct ch_pool_walk *walk, struct ch_pool pool);
void ch_pool_add_slab(struct ch_pool_walk *walk, struct ch_slab slab);

// Adds to the last slab, in the order of addresses.
static inline void ch_pool_add_object(struct ch_pool_walk *walk, uint64_t address, uint64_t size)
{
	CH_PUSH(&walk->objects, (struct ch_range){address, address + size});
	walk->slabs.items[walk->slabs.count - 1].object_count++;
}

// Warns of the pool at the address, and takes back all but the first `kept` slabs of the walk.
void ch_pool_damaged(struct ch_pool_walk *walk, size_t kept, uint64_t address);
