// The std::pmr resources of libc++, from release 16. Each chunk ends in a footer that points to its
// start and to the footer before. A resource may lie anywhere, and is known by its two vtables, its
// own and its upstream's, and by the footers that it leads to.
#include "base/sort.h"
#include "heapwalk/common/search.h"
#include "heapwalk/pools/walker.h"

enum {
	VTABLE,
	// monotonic_buffer_resource
	MONOTONIC_NEWEST = 4,
	MONOTONIC_UPSTREAM,
	RESOURCE_WORDS,
	// unsynchronized_pool_resource, which is also a member of the synchronized one
	POOLS_UPSTREAM = 1,
	POOLS_TABLE = 3,
	POOLS_COUNTS, // of rows in the table, and the most objects in a chunk
};

// The last word of a footer is the chunk's alignment.
enum {
	FOOTER_PREVIOUS,
	FOOTER_START,
	FOOTER_USED_START, // only a monotonic chunk has it, which fills from its end
	POOL_FOOTER_WORDS,
	MONOTONIC_FOOTER_WORDS,
};

enum {
	ROW_NEWEST,
	ROW_FREE_LIST,
	ROW_WORDS,
};

enum {
	MOST_ROWS = 28,
	SMALLEST_OBJECT = 8,
	FEWEST_OBJECTS = 16,
	MOST_OBJECTS = 1 << 20,
	PROBED_WORDS = 8,
};

struct search {
	struct ch_pool_walk *walk;
	struct ch_map seen;
};

struct chunk {
	struct ch_range objects; // first, for CH_ITEM_AT
	struct ch_range extent;
};

typedef CH_ARRAY(struct chunk) chunks;

static bool read_footer(const struct ch_pool_walk *walk, uint64_t address, size_t words,
                        uint64_t *footer, struct ch_range *extent)
{
	if (!ch_pool_read(walk, address, words, footer))
		return false;
	uint64_t start = footer[FOOTER_START], alignment = footer[words - 1];
	return start < address && alignment >= CH_POOL_WORD && !(alignment & (alignment - 1)) &&
	       start % alignment == 0 &&
	       ch_pool_extent(walk, start, address - start + words * sizeof(*footer), extent) &&
	       (words == POOL_FOOTER_WORDS || footer[FOOTER_USED_START] - start <= address - start);
}

static bool is_resource(const struct ch_pool_walk *walk, const uint64_t *resource, size_t upstream)
{
	uint64_t vtable;
	return ch_pool_is_static(walk, resource[VTABLE]) &&
	       ch_pool_read(walk, resource[upstream], 1, &vtable) && ch_pool_is_static(walk, vtable);
}

static void try_monotonic(struct search *search, uint64_t address, uint64_t newest)
{
	struct ch_pool_walk *walk = search->walk;
	uint64_t footer[MONOTONIC_FOOTER_WORDS];
	struct ch_slab slab = {.anchor = address};
	size_t kept = walk->slabs.count;
	for (uint64_t at = newest; at; at = footer[FOOTER_PREVIOUS]) {
		if (!read_footer(walk, at, MONOTONIC_FOOTER_WORDS, footer, &slab.extent) ||
		    !ch_map_add(&search->seen, at)) {
			if (kept < walk->slabs.count)
				ch_pool_damaged(walk, kept, address);
			return;
		}
		slab.pool = ch_pool_add(walk, (struct ch_pool){"std::pmr::monotonic_buffer_resource",
		                                               CH_POOL_FREES_ALL, CH_POOL_WORD});
		slab.unlisted = (struct ch_range){footer[FOOTER_USED_START] & -CH_POOL_WORD, at};
		ch_pool_add_slab(walk, slab);
	}
}

static bool read_chunks(struct search *search, uint64_t newest, uint64_t size, chunks *found)
{
	uint64_t footer[POOL_FOOTER_WORDS];
	for (uint64_t at = newest; at; at = footer[FOOTER_PREVIOUS]) {
		struct ch_range extent;
		if (!read_footer(search->walk, at, POOL_FOOTER_WORDS, footer, &extent) ||
		    (at - extent.start) % size || (at - extent.start) / size > MOST_OBJECTS ||
		    !ch_map_add(&search->seen, at))
			return false;
		CH_PUSH(found, (struct chunk){{extent.start, at}, extent});
	}
	ch_sort_by_key(found->items, found->count, sizeof(*found->items), 0);
	return true;
}

static bool list_chunks(struct ch_pool_walk *walk, uint64_t anchor, const chunks *found,
                        uint64_t free_list, uint64_t size)
{
	CH_AUTO_MAP freed = {0};
	for (uint64_t at = free_list; at;) {
		const struct chunk *chunk = CH_ITEM_AT(found, at);
		if (!chunk || (at - chunk->objects.start) % size || !ch_map_add(&freed, at) ||
		    !ch_pool_read(walk, at, 1, &at))
			return false;
	}
	CH_FOR_EACH (chunk, found) {
		uint32_t pool =
		    ch_pool_add(walk, (struct ch_pool){"std::pmr pool resource", CH_POOL_FREES_ALL, 0});
		ch_pool_add_slab(walk, (struct ch_slab){chunk->extent, .anchor = anchor, .pool = pool});
		for (uint64_t at = chunk->objects.start; at < chunk->objects.end; at += size) {
			if (!ch_map_get(&freed, at).number)
				ch_pool_add_object(walk, at, size);
		}
	}
	return true;
}

static void try_pools(struct search *search, uint64_t address, const uint64_t *resource)
{
	struct ch_pool_walk *walk = search->walk;
	uint64_t rows[MOST_ROWS][ROW_WORDS], count = ch_low_half(resource[POOLS_COUNTS]);
	struct ch_pool_block table;
	if (!ch_pool_block_at(walk, resource[POOLS_TABLE], &table) ||
	    !ch_pool_fits(count * sizeof(*rows), table.size) ||
	    !ch_pool_read(walk, table.address, count * ROW_WORDS, *rows) ||
	    !ch_map_add(&search->seen, table.address))
		return;
	size_t kept = walk->slabs.count;
	bool is_sound = true, has_chunks = false;
	for (uint64_t i = 0; i < count; i++) {
		chunks found = {0};
		uint64_t size = (uint64_t)SMALLEST_OBJECT << i;
		is_sound &= read_chunks(search, rows[i][ROW_NEWEST], size, &found) &&
		            list_chunks(walk, address, &found, rows[i][ROW_FREE_LIST], size);
		has_chunks |= found.count > 0;
		CH_ARRAY_RELEASE(&found);
	}
	if (has_chunks && !is_sound)
		ch_pool_damaged(walk, kept, address);
}

static void search_run(void *context, struct ch_run run)
{
	struct search *search = context;
	uint64_t words[RESOURCE_WORDS];
	for (uint64_t at = 0; at + sizeof(words) - CH_POOL_WORD <= run.size; at += CH_POOL_WORD) {
		if (!ch_pool_is_static(search->walk, ch_load(run.bytes + at, CH_POOL_WORD)))
			continue;
		words[MONOTONIC_UPSTREAM] = 0; // the other kind is a word shorter
		memcpy(words, run.bytes + at, CH_MIN(sizeof(words), run.size - at));
		uint32_t most = ch_high_half(words[POOLS_COUNTS]);
		if (ch_low_half(words[POOLS_COUNTS]) - 1 < MOST_ROWS && most >= FEWEST_OBJECTS &&
		    most <= MOST_OBJECTS && is_resource(search->walk, words, POOLS_UPSTREAM))
			try_pools(search, run.address + at, words);
		else if (words[MONOTONIC_NEWEST] && is_resource(search->walk, words, MONOTONIC_UPSTREAM))
			try_monotonic(search, run.address + at, words[MONOTONIC_NEWEST]);
	}
}

static void walk_resources(struct ch_pool_walk *walk)
{
	struct search search = {.walk = walk};
	ch_pool_each_run(walk, search_run, &search);
	ch_map_release(&search.seen);
}

static bool probe(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	uint64_t last[PROBED_WORDS], footer[MONOTONIC_FOOTER_WORDS];
	uint64_t start = ((block->address + block->size) & -CH_POOL_WORD) - sizeof(last);
	if (block->is_mapping || !ch_pool_read(walk, start, PROBED_WORDS, last))
		return false;
	for (size_t i = FOOTER_START; i < PROBED_WORDS; i++) {
		uint64_t at = start + (i - FOOTER_START) * sizeof(*last);
		struct ch_range extent;
		if (last[i] == block->address &&
		    (read_footer(walk, at, POOL_FOOTER_WORDS, footer, &extent) ||
		     read_footer(walk, at, MONOTONIC_FOOTER_WORDS, footer, &extent)) &&
		    footer[FOOTER_PREVIOUS])
			return true;
	}
	return false;
}

const struct ch_pool_walker ch_pool_pmr_libcxx = {
    .name = "std::pmr",
    .import = "St3__13pmr",
    .probe = probe,
    .walk = walk_resources,
};
