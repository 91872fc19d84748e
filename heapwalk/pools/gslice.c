// GLib's slice allocator, up to 2.74. A static record leads to a ring of slabs for each size. A
// slab is an aligned malloc block that ends in a SlabInfo. A free chunk is on its slab's list, in a
// magazine of the shared depot, or in one of a thread's two magazines.
#include "heapwalk/pools/gslice.h"

#include "heapwalk/common/search.h"

// Allocator
enum {
	SMALLEST_PAGE,
	LARGEST_PAGE,
	LARGEST_CACHED = 6,
	DEPOTS = 8,
	RINGS = 13,
	ALLOCATOR_WORDS,
};

// SlabInfo
enum {
	INFO_FREE_LIST,
	INFO_USED,
	INFO_NEXT,
	INFO_PREVIOUS,
	INFO_WORDS,
};

enum {
	LINK_NEXT,
	LINK_DATA,
	LINK_WORDS,
};

enum {
	FIRST_PAGE_SIZE = 128,
	USUAL_LARGEST_PAGE = 8192,
	HUGE_LARGEST_PAGE = 65536,
	FEWEST_CHUNKS = 8,
	MAGAZINE_SIZE = 16,
};

typedef CH_ARRAY(uint64_t) addresses;

struct size_class {
	struct ch_pool_walk *walk;
	uint64_t chunk_size, page_size;
	ch_gslice_slabs *slabs;
	struct ch_map by_page; // one more than the index of the slab
};

static bool mark_free(struct size_class *class, uint64_t chunk)
{
	uint64_t offset = chunk % class->page_size;
	uint64_t number = ch_map_get(&class->by_page, chunk - offset).number;
	if (!number)
		return false;
	struct ch_gslice_slab *slab = &class->slabs->items[number - 1];
	uint64_t slot = offset / class->chunk_size, color = offset % class->chunk_size;
	if (slab->color == CH_GSLICE_NO_COLOR && color < slab->padding && color % CH_GSLICE_UNIT == 0)
		slab->color = color;
	if (color != slab->color || slot >= slab->chunk_count || slab->free >> slot & 1)
		return false;
	slab->free |= 1u << slot;
	return true;
}

// It ends, since no chunk can be marked twice.
static bool mark_list(struct size_class *class, uint64_t chunk)
{
	while (chunk) {
		if (!mark_free(class, chunk) || !ch_pool_read(class->walk, chunk, 1, &chunk))
			return false;
	}
	return true;
}

static bool add_slab(struct size_class *class, uint64_t address, uint64_t *next)
{
	uint64_t room = class->page_size - CH_GSLICE_INFO, page = address - room, info[INFO_WORDS];
	const struct ch_blocks *live = class->walk->live;
	ch_block block = ch_blocks_search(live, page);
	if (page % class->page_size || block == CH_NO_BLOCK)
		return false;
	uint64_t start = live->address[block], end = start + ch_blocks_size(live, block);
	if (page - start > class->page_size || end - page < room + sizeof(info) ||
	    ch_map_get(&class->by_page, page).number ||
	    !ch_pool_read(class->walk, address, INFO_WORDS, info))
		return false;
	uint32_t count = room / class->chunk_size, padding = room % class->chunk_size;
	CH_PUSH(class->slabs,
	        (struct ch_gslice_slab){.extent = {page, end},
	                                .block_start = start,
	                                .chunk_size = class->chunk_size,
	                                .chunk_count = count,
	                                .padding = padding,
	                                .color = padding > CH_GSLICE_UNIT ? CH_GSLICE_NO_COLOR : 0});
	ch_map_at(&class->by_page, page)->number = class->slabs->count;
	*next = info[INFO_NEXT];
	if (!mark_list(class, info[INFO_FREE_LIST]))
		return false;
	// A thread may have stopped between changing the list and the count.
	uint64_t known = (uint64_t)ch_low_half(info[INFO_USED]) +
	                 __builtin_popcount(class->slabs->items[class->slabs->count - 1].free);
	return known + 1 >= count && known <= count + 1;
}

static bool add_ring(struct size_class *class, uint64_t first)
{
	uint64_t address = first;
	do {
		if (!add_slab(class, address, &address))
			return false;
	} while (address != first);
	return true;
}

// The magazines form a ring through the second word of their third chunks.
static bool mark_depot(struct size_class *class, uint64_t first)
{
	for (uint64_t magazine = first; magazine;) {
		uint64_t link[LINK_WORDS] = {magazine};
		if (!mark_list(class, magazine))
			return false;
		for (int i = 0; i < 3; i++) {
			if (!ch_pool_read(class->walk, link[LINK_NEXT], LINK_WORDS, link))
				return false;
		}
		magazine = link[LINK_DATA] == first ? 0 : link[LINK_DATA];
	}
	return true;
}

static bool mark_magazines(struct size_class *class, const addresses *magazines, uint64_t index)
{
	uint64_t last = 0;
	CH_FOR_EACH (table, magazines) {
		uint64_t chunk;
		if (!ch_pool_read(class->walk, *table + index * MAGAZINE_SIZE, 1, &chunk))
			return false;
		// A thread's two magazines are the same while it swaps them.
		if (chunk != last && !mark_list(class, chunk))
			return false;
		last = chunk;
	}
	return true;
}

// A ThreadMemory points to the two tables of magazines that follow it.
static void find_magazines(const struct ch_pool_walk *walk, uint64_t classes, addresses *magazines)
{
	uint64_t table = classes * MAGAZINE_SIZE, header = 2 * CH_POOL_WORD;
	struct ch_pool_block block;
	for (size_t next = 0; ch_pool_next_block(walk, header + 2 * table, &next, &block);) {
		if (block.words[0] == block.address + header && block.words[1] == block.words[0] + table &&
		    ch_pool_fits(header + 2 * table, block.size)) {
			CH_PUSH(magazines, block.words[0]);
			CH_PUSH(magazines, block.words[1]);
		}
	}
}

static void report(struct ch_pool_walk *walk, const struct ch_gslice_slab *slab)
{
	uint32_t pool =
	    ch_pool_add(walk, (struct ch_pool){"GSlice", CH_POOL_FREES_EACH, CH_GSLICE_UNIT});
	uint64_t start = slab->extent.start, size = slab->chunk_size;
	struct ch_range block = {slab->block_start, slab->extent.end};
	if (slab->color == CH_GSLICE_NO_COLOR) {
		struct ch_range all = {start, start + slab->chunk_count * size + slab->padding};
		ch_pool_add_slab(walk, (struct ch_slab){block, .unlisted = all, .pool = pool});
		return;
	}
	ch_pool_add_slab(walk, (struct ch_slab){block, .pool = pool});
	for (uint32_t slot = 0; slot < slab->chunk_count; slot++) {
		if (!(slab->free >> slot & 1))
			ch_pool_add_object(walk, start + slab->color + slot * size, size);
	}
}

static void walk_allocator(struct ch_pool_walk *walk, const uint64_t *allocator, uint64_t classes)
{
	addresses magazines = {0};
	ch_gslice_slabs slabs = {0};
	find_magazines(walk, classes, &magazines);
	for (uint64_t i = 0; i < classes; i++) {
		struct size_class class = {walk, (i + 1) * CH_GSLICE_UNIT, FIRST_PAGE_SIZE,
		                           .slabs = &slabs};
		while (class.page_size < FEWEST_CHUNKS * class.chunk_size + CH_GSLICE_INFO)
			class.page_size *= 2;
		uint64_t ring, depot, slot = allocator[RINGS] + i * CH_POOL_WORD;
		size_t kept = slabs.count;
		if (!ch_pool_read(walk, slot, 1, &ring) ||
		    !ch_pool_read(walk, allocator[DEPOTS] + i * CH_POOL_WORD, 1, &depot) ||
		    (ring && !add_ring(&class, ring)) || !mark_depot(&class, depot) ||
		    !mark_magazines(&class, &magazines, i)) {
			slabs.count = kept;
			ch_pool_damaged(walk, walk->slabs.count, slot);
		}
		ch_map_release(&class.by_page);
	}
	ch_gslice_find_colors(walk, &slabs);
	CH_FOR_EACH (slab, &slabs)
		report(walk, slab);
	CH_ARRAY_RELEASE(&slabs);
	CH_ARRAY_RELEASE(&magazines);
}

static bool is_table(const struct ch_pool_walk *walk, uint64_t address, uint64_t classes)
{
	struct ch_pool_block block;
	return ch_pool_block_at(walk, address, &block) &&
	       ch_pool_fits(classes * CH_POOL_WORD, block.size);
}

static void try_allocator(struct ch_pool_walk *walk, uint64_t address, struct ch_map *seen)
{
	uint64_t allocator[ALLOCATOR_WORDS];
	if (!ch_pool_read(walk, address, ALLOCATOR_WORDS, allocator))
		return;
	uint64_t page = allocator[LARGEST_PAGE], largest = (page - CH_GSLICE_INFO) / FEWEST_CHUNKS;
	uint64_t classes = largest / CH_GSLICE_UNIT;
	if (page >= USUAL_LARGEST_PAGE && page <= HUGE_LARGEST_PAGE && !(page & (page - 1)) &&
	    (allocator[LARGEST_CACHED] == largest || !allocator[LARGEST_CACHED]) &&
	    is_table(walk, allocator[DEPOTS], classes) && is_table(walk, allocator[RINGS], classes) &&
	    ch_map_add(seen, allocator[RINGS]))
		walk_allocator(walk, allocator, classes);
}

static void walk_modules(struct ch_pool_walk *walk)
{
	ch_ranges variables = {0};
	CH_AUTO_MAP seen = {0};
	CH_FOR_EACH (module, &walk->process->modules)
		ch_module_variables(walk->process, module, &variables);
	for (struct ch_scan scan = {walk->memory, .ranges = &variables}; ch_scan_next(&scan);) {
		if (scan.value == FIRST_PAGE_SIZE)
			try_allocator(walk, scan.address, &seen);
	}
	CH_ARRAY_RELEASE(&variables);
}

static bool probe(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	uint64_t page = 1ull << (63 - __builtin_clzll(block->size + CH_GSLICE_INFO));
	uint64_t room = page - CH_GSLICE_INFO, info[INFO_WORDS];
	return page <= USUAL_LARGEST_PAGE && block->address % page == 0 &&
	       ch_pool_read(walk, block->address + room, INFO_WORDS, info) && info[INFO_NEXT] > page &&
	       info[INFO_NEXT] % page == room && info[INFO_PREVIOUS] % page == room;
}

const struct ch_pool_walker ch_pool_gslice = {
    .name = "GSlice",
    .modules = {"libglib-2.0"},
    .probe = probe,
    .walk = walk_modules,
};
