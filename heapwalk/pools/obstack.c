// The obstacks of glibc, gnulib and libiberty. A chunk starts with its end and the chunk before it,
// as those of many a hand-written arena do. So it counts only once a `struct obstack` is found that
// agrees with it, which may be a variable or a member of anything.
#include "heapwalk/pools/walker.h"

// struct _obstack_chunk
enum {
	CHUNK_END,
	CHUNK_PREVIOUS,
	CHUNK_HEADER = 2 * CH_POOL_WORD,
};

// struct obstack
enum {
	CHUNK_SIZE,
	NEWEST,
	OBJECT_START,
	USED_END,
	NEWEST_END,
	ALIGNMENT_MASK = 6,
	ALLOCATE,
	RELEASE,
	RECORD_WORDS,
};

enum {
	BLOCK_ALIGNMENT = 16,
	SMALLEST_CHUNK = 32,
	SMALLEST_PROBED_CHUNK = 1000, // in a smaller block, a pointer to its last part is no rarity
};

struct record {
	uint64_t address, newest, used_end;
};

struct search {
	const struct ch_pool_walk *walk;
	CH_ARRAY(struct record) records;
};

static bool is_chunk(const struct ch_pool_block *block)
{
	uint64_t size = block->words[CHUNK_END] - block->address;
	return size >= SMALLEST_CHUNK && ch_pool_fits(size, block->size);
}

static bool is_record(const struct ch_pool_walk *walk, const uint64_t *record)
{
	uint32_t mask = ch_low_half(record[ALIGNMENT_MASK]);
	struct ch_pool_block chunk;
	return record[OBJECT_START] >= record[NEWEST] + CHUNK_HEADER &&
	       record[OBJECT_START] <= record[USED_END] && record[USED_END] <= record[NEWEST_END] &&
	       record[CHUNK_SIZE] >= SMALLEST_CHUNK &&
	       record[CHUNK_SIZE] <= record[NEWEST_END] - record[NEWEST] && !(mask & (mask + 1)) &&
	       mask < record[CHUNK_SIZE] && ch_pool_is_static(walk, record[ALLOCATE]) &&
	       ch_pool_is_static(walk, record[RELEASE]) &&
	       ch_pool_block_at(walk, record[NEWEST], &chunk) &&
	       record[NEWEST_END] - record[NEWEST] <= chunk.size;
}

static void search_run(void *context, struct ch_run run)
{
	struct search *search = context;
	uint64_t record[RECORD_WORDS];
	for (uint64_t at = 0; at + sizeof(record) <= run.size; at += CH_POOL_WORD) {
		memcpy(record, run.bytes + at, sizeof(record));
		// Each test alone passes often, and at random, so they share one branch.
		if ((record[CHUNK_SIZE] - SMALLEST_CHUNK > UINT32_MAX) |
		    (record[OBJECT_START] - record[NEWEST] - CHUNK_HEADER >
		     record[NEWEST_END] - record[NEWEST]) |
		    (record[USED_END] - record[OBJECT_START] > record[NEWEST_END] - record[OBJECT_START]))
			continue;
		if (is_record(search->walk, record))
			CH_PUSH(&search->records,
			        (struct record){run.address + at, record[NEWEST], record[USED_END]});
	}
}

// Nothing says how much of an older chunk is in use.
static bool list_chunks(struct ch_pool_walk *walk, const struct record *record, struct ch_map *seen)
{
	uint32_t pool = ch_pool_add(walk, (struct ch_pool){"obstack", CH_POOL_FREES_ALL, 16});
	struct ch_pool_block chunk;
	for (uint64_t at = record->newest; at; at = chunk.words[CHUNK_PREVIOUS]) {
		if (!ch_pool_block_at(walk, at, &chunk) || !is_chunk(&chunk) || !ch_map_add(seen, at))
			return false;
		uint64_t end = at == record->newest ? record->used_end : chunk.words[CHUNK_END];
		if (end > chunk.words[CHUNK_END])
			return false;
		ch_pool_add_slab(walk, (struct ch_slab){.extent = {at, at + chunk.size},
		                                        .unlisted = {at + CHUNK_HEADER, end},
		                                        .anchor = record->address,
		                                        .pool = pool});
	}
	return true;
}

static int by_chunk_and_fullest(const void *left, const void *right)
{
	const struct record *a = left, *b = right;
	if (a->newest != b->newest)
		return CH_COMPARE(a->newest, b->newest);
	return a->used_end != b->used_end ? CH_COMPARE(b->used_end, a->used_end)
	                                  : CH_COMPARE(a->address, b->address);
}

// A record may be an old copy of another. Then its chunk is not the newest, or is less full.
static void walk_records(struct ch_pool_walk *walk)
{
	struct search search = {.walk = walk};
	ch_pool_each_run(walk, search_run, &search);
	CH_SORT(&search.records, by_chunk_and_fullest);
	CH_AUTO_MAP taken = {0};
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (record, &search.records) {
		uint64_t at = record->newest;
		while (ch_pool_read(walk, at + CH_POOL_WORD, 1, &at) && at && at != record->newest &&
		       ch_map_add(&taken, at))
			continue;
	}
	CH_FOR_EACH (record, &search.records) {
		size_t kept = walk->slabs.count;
		if (ch_map_add(&taken, record->newest) && !list_chunks(walk, record, &seen))
			ch_pool_damaged(walk, kept, record->address);
	}
	CH_ARRAY_RELEASE(&search.records);
}

// Where blocks have no headers, a pointer to the next one, live or not, reads as the end of a first
// chunk.
static bool probe(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	struct ch_pool_block previous;
	if (block->is_mapping || block->size < SMALLEST_PROBED_CHUNK || !is_chunk(block))
		return false;
	if (!block->words[CHUNK_PREVIOUS])
		return block->words[CHUNK_END] != block->address + block->size ||
		       block->words[CHUNK_END] % BLOCK_ALIGNMENT;
	return ch_pool_block_at(walk, block->words[CHUNK_PREVIOUS], &previous) && is_chunk(&previous);
}

const struct ch_pool_walker ch_pool_obstack = {
    .name = "obstack",
    .import = "_obstack_begin",
    .probe = probe,
    .walk = walk_records,
};
