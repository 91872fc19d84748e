// CPython's allocator of small objects. Each interpreter has a table of arenas in one malloc block.
// An arena is cut into pages, which CPython calls pools, and a page holds objects of one size. A
// table is proved by a page that gives the index of the arena that it lies in.
#include "heapwalk/pools/walker.h"

// struct arena_object
enum {
	ARENA_ADDRESS,
	ARENA_UNCARVED, // the first page that has never been used
	ARENA_COUNTS,   // of free pages, and of all
	ARENA_WORDS = 6,
};

// struct pool_header
enum {
	PAGE_USED,
	PAGE_FREE_LIST,
	PAGE_INDEXES = 4, // of the arena, and of the size class
	PAGE_OFFSETS,     // of the first object never used, and the last that there is room for
	PAGE_WORDS,
};

enum {
	ARENA_RECORD = ARENA_WORDS * CH_POOL_WORD,
	PAGE_HEADER = PAGE_WORDS * CH_POOL_WORD,
	FEWEST_ARENAS = 16,
	PAGES_IN_ARENA = 64,
	SMALL_PAGE = 4096,
	LARGE_PAGE = 16384, // from Python 3.10
	LARGEST_OBJECT = 512,
};

struct layout {
	uint64_t page_size, alignment;
};

static bool page_has_layout(const uint64_t *page, struct layout layout, uint64_t *object_size)
{
	uint64_t size = (ch_high_half(page[PAGE_INDEXES]) + 1ull) * layout.alignment;
	uint64_t next = ch_low_half(page[PAGE_OFFSETS]);
	*object_size = size;
	return size <= LARGEST_OBJECT && ch_high_half(page[PAGE_OFFSETS]) == layout.page_size - size &&
	       next > PAGE_HEADER && next <= layout.page_size && (next - PAGE_HEADER) % size == 0;
}

static const struct layout layouts[] = {{LARGE_PAGE, 16}, {SMALL_PAGE, 16}, {SMALL_PAGE, 8}};

static bool is_arena(const uint64_t *arena, uint64_t page_size)
{
	uint64_t address = arena[ARENA_ADDRESS], total = ch_high_half(arena[ARENA_COUNTS]);
	uint64_t carved = arena[ARENA_UNCARVED] - ch_pool_align(address, page_size);
	return address && total == PAGES_IN_ARENA - (uint64_t)(address % page_size != 0) &&
	       ch_low_half(arena[ARENA_COUNTS]) <= total && carved % page_size == 0 &&
	       carved <= total * page_size;
}

static const struct layout *find_layout(const struct ch_pool_walk *walk, const uint64_t *arena,
                                        uint64_t index)
{
	for (const struct layout *layout = layouts; layout < layouts + CH_LENGTH(layouts); layout++) {
		uint64_t first = ch_pool_align(arena[ARENA_ADDRESS], layout->page_size);
		uint64_t page[PAGE_WORDS], size;
		if (!is_arena(arena, layout->page_size))
			continue;
		// The second page stands in for a damaged first one.
		for (uint64_t at = first; at <= first + layout->page_size; at += layout->page_size) {
			if (ch_pool_read(walk, at, PAGE_WORDS, page) &&
			    ch_low_half(page[PAGE_INDEXES]) == index && page_has_layout(page, *layout, &size))
				return layout;
		}
	}
	return NULL;
}

static bool list_page(struct ch_pool_walk *walk, uint64_t address, uint64_t index,
                      struct layout layout)
{
	uint64_t page[PAGE_WORDS], size;
	if (!ch_pool_read(walk, address, PAGE_WORDS, page))
		return false;
	uint64_t used = ch_low_half(page[PAGE_USED]);
	if (!used)
		return true;
	if (ch_low_half(page[PAGE_INDEXES]) != index || !page_has_layout(page, layout, &size))
		return false;
	uint64_t first = address + PAGE_HEADER;
	uint64_t carved = (ch_low_half(page[PAGE_OFFSETS]) - PAGE_HEADER) / size, left = carved;
	bool is_free[LARGE_PAGE / 16] = {0};
	for (uint64_t link = page[PAGE_FREE_LIST]; link; left--) {
		uint64_t slot = (link - first) / size;
		if (slot >= carved || (link - first) % size || is_free[slot] ||
		    !ch_pool_read(walk, link, 1, &link))
			return false;
		is_free[slot] = true;
	}
	// A thread may have stopped between changing the list and the count.
	if (left + 1 < used || left > used + 1)
		return false;
	for (uint64_t slot = 0; slot < carved; slot++) {
		if (!is_free[slot])
			ch_pool_add_object(walk, first + slot * size, size);
	}
	return true;
}

static bool list_arena(struct ch_pool_walk *walk, const uint64_t *arena, uint64_t index,
                       struct layout layout)
{
	struct ch_slab slab = {
	    .pool =
	        ch_pool_add(walk, (struct ch_pool){"pymalloc", CH_POOL_FREES_EACH, layout.alignment})};
	if (!is_arena(arena, layout.page_size) ||
	    !ch_pool_extent(walk, arena[ARENA_ADDRESS], PAGES_IN_ARENA * layout.page_size,
	                    &slab.extent))
		return false;
	ch_pool_add_slab(walk, slab);
	for (uint64_t page = ch_pool_align(arena[ARENA_ADDRESS], layout.page_size);
	     page < arena[ARENA_UNCARVED]; page += layout.page_size) {
		if (!list_page(walk, page, index, layout))
			return false;
	}
	return true;
}

// The table doubles as it grows. This is 0 for a block of any other size.
static uint64_t table_length(uint64_t size)
{
	if (size < FEWEST_ARENAS * ARENA_RECORD)
		return 0;
	uint64_t length = 1ull << (63 - __builtin_clzll(size / ARENA_RECORD));
	return ch_pool_fits(length * ARENA_RECORD, size) ? length : 0;
}

// The first arenas hold what the interpreter made as it started, and are seldom given back.
static const struct layout *table_layout(const struct ch_pool_walk *walk,
                                         const struct ch_pool_block *block)
{
	if (!table_length(block->size))
		return NULL;
	const struct layout *layout = find_layout(walk, block->words, 0);
	return layout ? layout : find_layout(walk, block->words + ARENA_WORDS, 1);
}

static bool probe(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	if (!block->is_mapping)
		return table_layout(walk, block) != NULL;
	uint64_t page[PAGE_WORDS], size;
	uint64_t middle = ch_pool_align(block->address + block->size / 2, LARGE_PAGE);
	if (block->size < PAGES_IN_ARENA * SMALL_PAGE || !ch_pool_read(walk, middle, PAGE_WORDS, page))
		return false;
	for (size_t i = 0; i < CH_LENGTH(layouts); i++) {
		if (page_has_layout(page, layouts[i], &size))
			return true;
	}
	return false;
}

static void list_table(struct ch_pool_walk *walk, const struct ch_pool_block *table,
                       struct ch_map *seen)
{
	const struct layout *layout = table_layout(walk, table);
	for (uint64_t i = 0; layout && i < table_length(table->size); i++) {
		uint64_t arena[ARENA_WORDS], record = table->address + i * ARENA_RECORD;
		size_t kept = walk->slabs.count;
		if (!ch_pool_read(walk, record, ARENA_WORDS, arena)) {
			ch_pool_damaged(walk, kept, record);
			return;
		}
		if (!arena[ARENA_ADDRESS])
			continue;
		bool is_new = ch_map_add(seen, arena[ARENA_ADDRESS]);
		if (!i && !is_new)
			return;
		if (!is_new || !list_arena(walk, arena, i, *layout))
			ch_pool_damaged(walk, kept, arena[ARENA_ADDRESS]);
	}
}

static int by_size_descending(const void *left, const void *right)
{
	const struct ch_pool_block *a = left, *b = right;
	return a->size != b->size ? CH_COMPARE(b->size, a->size) : CH_COMPARE(a->address, b->address);
}

// A block that takes the place of an outgrown table may keep its bytes, so the largest goes first.
static void walk_tables(struct ch_pool_walk *walk)
{
	CH_ARRAY(struct ch_pool_block) tables = {0};
	struct ch_pool_block block;
	for (size_t next = 0; ch_pool_next_block(walk, FEWEST_ARENAS * ARENA_RECORD, &next, &block);) {
		if (table_layout(walk, &block))
			CH_PUSH(&tables, block);
	}
	CH_SORT(&tables, by_size_descending);
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (table, &tables) {
		if (!ch_map_get(&seen, table->words[ARENA_WORDS + ARENA_ADDRESS]).number)
			list_table(walk, table, &seen);
	}
	CH_ARRAY_RELEASE(&tables);
}

const struct ch_pool_walker ch_pool_pymalloc = {
    .name = "pymalloc",
    .modules = {"python", "libpython"},
    .probe = probe,
    .walk = walk_tables,
};
