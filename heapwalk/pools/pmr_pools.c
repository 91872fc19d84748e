// libstdc++'s std::pmr::unsynchronized_pool_resource and synchronized_pool_resource. A resource has
// a table with a row for each size, and the second kind has one for each thread. A row leads to an
// array of chunks, and a chunk ends in a bitmap of the objects in use.
#include "heapwalk/pools/walker.h"

// __pool_resource::_Pool
enum {
	ROW_CHUNKS,
	ROW_COUNTS, // of chunks, and of the room for them
	ROW_SIZES,  // of an object, and how many the next chunk will hold
	ROW_WORDS,
};

enum {
	CHUNK_BITMAP,
	CHUNK_SIZES, // how many objects it holds, and its bytes
	CHUNK_ADDRESS,
	CHUNK_WORDS,
};

enum {
	ROW = ROW_WORDS * CH_POOL_WORD,
	CHUNK = CHUNK_WORDS * CH_POOL_WORD,
	FEWEST_ROWS = 6,
	OBJECT_COUNT_BITS = 19,
};

static const uint32_t sizes[] = {
    8,    16,      24,      32,      48,      64,      80,      96,      112,     128,
    192,  256,     320,     384,     448,     512,     768,     1024,    1536,    2048,
    3072, 1 << 12, 1 << 13, 1 << 14, 1 << 15, 1 << 16, 1 << 17, 1 << 20, 1 << 21, 1 << 22};

static bool list_chunk(struct ch_pool_walk *walk, uint64_t table, const uint64_t *chunk,
                       uint64_t size)
{
	uint64_t count = chunk[CHUNK_SIZES] % (1 << OBJECT_COUNT_BITS), address = chunk[CHUNK_ADDRESS];
	uint64_t bytes = count * size + ch_pool_align(count, 64) / 8, bits = 0;
	struct ch_slab slab = {.anchor = table,
	                       .pool = ch_pool_add(walk, (struct ch_pool){"std::pmr pool resource",
	                                                                  CH_POOL_FREES_ALL, 0})};
	if (!count || ch_high_half(chunk[CHUNK_SIZES]) != bytes ||
	    chunk[CHUNK_BITMAP] != address + count * size ||
	    !ch_pool_extent(walk, address, bytes, &slab.extent))
		return false;
	ch_pool_add_slab(walk, slab);
	for (uint64_t slot = 0; slot < count; slot++) {
		if (slot % 64 == 0 && !ch_pool_read(walk, chunk[CHUNK_BITMAP] + slot / 8, 1, &bits))
			return false;
		if (bits >> slot % 64 & 1)
			ch_pool_add_object(walk, address + slot * size, size);
	}
	// The bits that stand for no object are set.
	return count % 64 == 0 || !(~bits >> count % 64);
}

static bool list_row(struct ch_pool_walk *walk, uint64_t table, const uint64_t *row,
                     struct ch_map *seen)
{
	if (ch_low_half(row[ROW_COUNTS]) > ch_high_half(row[ROW_COUNTS]))
		return false;
	for (uint64_t i = 0; i < ch_low_half(row[ROW_COUNTS]); i++) {
		uint64_t chunk[CHUNK_WORDS];
		if (!ch_pool_read(walk, row[ROW_CHUNKS] + i * CHUNK, CHUNK_WORDS, chunk) ||
		    !ch_map_add(seen, chunk[CHUNK_ADDRESS]) ||
		    !list_chunk(walk, table, chunk, ch_low_half(row[ROW_SIZES])))
			return false;
	}
	return true;
}

// The last row has whatever size the options asked for.
static bool list_table(struct ch_pool_walk *walk, const struct ch_pool_block *table,
                       struct ch_map *seen)
{
	for (uint64_t i = 0; i < CH_MIN(table->size / ROW, CH_LENGTH(sizes)); i++) {
		uint64_t row[ROW_WORDS];
		if (!ch_pool_read(walk, table->address + i * ROW, ROW_WORDS, row))
			return false;
		uint32_t size = ch_low_half(row[ROW_SIZES]);
		if (size > sizes[i] || (i && size <= sizes[i - 1]) || size % CH_POOL_WORD)
			break;
		if (!list_row(walk, table->address, row, seen))
			return false;
		if (size < sizes[i])
			break;
	}
	return true;
}

static bool is_table(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	(void)walk;
	for (size_t i = 0; i < CH_POOL_BLOCK_WORDS / ROW_WORDS; i++) {
		const uint64_t *row = block->words + i * ROW_WORDS;
		if (ch_low_half(row[ROW_SIZES]) != sizes[i] || !ch_high_half(row[ROW_SIZES]) ||
		    !row[ROW_CHUNKS] != !row[ROW_COUNTS])
			return false;
	}
	return !block->is_mapping && block->size >= FEWEST_ROWS * ROW &&
	       block->size < 2 * CH_LENGTH(sizes) * ROW;
}

static void walk_tables(struct ch_pool_walk *walk)
{
	CH_AUTO_MAP seen = {0};
	struct ch_pool_block block;
	for (size_t next = 0; ch_pool_next_block(walk, FEWEST_ROWS * ROW, &next, &block);) {
		size_t kept = walk->slabs.count;
		if (is_table(walk, &block) && !list_table(walk, &block, &seen))
			ch_pool_damaged(walk, kept, block.address);
	}
}

const struct ch_pool_walker ch_pool_pmr_pools = {
    .name = "std::pmr",
    .import = "synchronized_pool_resource",
    .probe = is_table,
    .walk = walk_tables,
};
