#include "src/engine/model/index.h"

#include "base/parallel.h"

enum {
	FEWEST_SHARED = 1 << 18 // blocks that are worth threads
};

#define ADDRESS_LIMIT (1ULL << 48)

static size_t cells_per_page(const struct ch_index *index)
{
	return (1 << CH_PAGE_SHIFT) >> index->granule_shift >> 6;
}

// The blocks that start in one page.
struct filling {
	struct ch_index_page *page;
	size_t first, end;
	uint64_t address_bits;
};

struct builder {
	struct ch_index *index;
	CH_ARRAY(struct filling) pages;
};

// Returns the number of the first block at or above the limit.
static size_t list_pages(struct builder *builder)
{
	const struct ch_blocks *blocks = builder->index->blocks;
	size_t first = 0;
	while (first < blocks->count && blocks->address[first] < ADDRESS_LIMIT) {
		uint64_t next = ((blocks->address[first] >> CH_PAGE_SHIFT) + 1) << CH_PAGE_SHIFT;
		size_t end = CH_MAX(ch_blocks_count_before(blocks, next), first + 1);
		CH_PUSH(&builder->pages, (struct filling){.first = first, .end = end});
		first = end;
	}
	return first;
}

static void find_alignment(void *context, size_t number)
{
	const struct builder *builder = context;
	struct filling *filling = &builder->pages.items[number];
	const uint64_t *address = builder->index->blocks->address;
	uint64_t bits = 0;
	for (size_t block = filling->first; block < filling->end; block++)
		bits |= address[block];
	filling->address_bits = bits;
}

static void fill_page(void *context, size_t number)
{
	const struct builder *builder = context;
	const struct ch_index index = *builder->index;
	const struct filling filling = builder->pages.items[number];
	const uint64_t *address = index.blocks->address;
	struct ch_index_cell *cells = filling.page->cells =
	    index.cells + number * cells_per_page(&index);
	const struct ch_segment *segment = ch_memory_segment(index.memory, address[filling.first]);
	if (segment)
		filling.page->run = (struct ch_run){segment->start, segment->present, segment->bytes};
	for (size_t block = filling.first; block < filling.end; block++) {
		uint64_t granule = ch_index_granule(&index, address[block]);
		cells[granule / 64].starts |= 1ULL << granule % 64;
	}
	uint32_t before = filling.first;
	for (size_t i = 0; i < cells_per_page(&index); i++) {
		cells[i].before = before;
		before += __builtin_popcountll(cells[i].starts);
	}
}

static void touch(struct ch_index *index, uint64_t first, uint64_t last)
{
	for (uint64_t z = (first - index->low) >> CH_ZONE_SHIFT;
	     z <= (last - index->low) >> CH_ZONE_SHIFT && z < index->zone_count; z++)
		index->touched[z / 64] |= 1ULL << z % 64;
}

// Only the last block that starts in a page can reach beyond it.
static void mark_touched(const struct builder *builder, const ch_ranges *mappings)
{
	struct ch_index *index = builder->index;
	index->touched = ch_alloc(index->zone_count / 64 + 1, sizeof(*index->touched));
	CH_FOR_EACH (page, &builder->pages) {
		uint64_t start = index->blocks->address[page->end - 1];
		touch(index, start,
		      start + CH_MIN(ch_blocks_size(index->blocks, page->end - 1), ADDRESS_LIMIT));
	}
	CH_FOR_EACH (mapping, mappings) {
		if (mapping->end <= ADDRESS_LIMIT)
			touch(index, mapping->start, mapping->end - 1);
	}
}

// The first such zone from this one on, or the count. Tens of thousands of others lie between the
// main heap and the mappings, and their entries are never written.
static uint64_t next_touched(const struct ch_index *index, uint64_t z)
{
	while (z < index->zone_count && !(index->touched[z / 64] >> z % 64 & 1))
		z += index->touched[z / 64] ? 1 : 64 - z % 64;
	return CH_MIN(z, index->zone_count);
}

static void lay_out_zones(struct builder *builder, size_t count)
{
	struct ch_index *index = builder->index;
	const uint64_t *address = index->blocks->address;
	struct filling *next = builder->pages.items;
	size_t block = 0;
	for (uint64_t z = 0; (z = next_touched(index, z)) < index->zone_count; z++) {
		struct ch_index_zone *zone = &index->zones[z];
		uint64_t base = index->low + (z << CH_ZONE_SHIFT);
		zone->before = block;
		if (block == count || (address[block] - base) >> CH_ZONE_SHIFT)
			continue;
		zone->pages = ch_alloc(CH_ZONE_PAGES, sizeof(*zone->pages));
		for (uint64_t p = 0; p < CH_ZONE_PAGES; p++) {
			zone->pages[p].before = block;
			if (block == count || (address[block] - base) >> CH_PAGE_SHIFT != p)
				continue;
			next->page = &zone->pages[p];
			block = next++->end;
		}
	}
}

// The index has its first members.
static bool build(struct ch_index *index, const ch_ranges *mappings, unsigned jobs)
{
	const struct ch_blocks *blocks = index->blocks;
	CH_FOR_EACH (allocator, &index->heap->allocators) {
		if (allocator->live.count == index->heap->live.count)
			index->sole_allocator = allocator;
	}

	struct builder builder = {.index = index};
	const size_t count = list_pages(&builder), pages = builder.pages.count;
	jobs = count < FEWEST_SHARED ? 1 : jobs;
	ch_parallel_for(jobs, pages, find_alignment, &builder);
	uint64_t address_bits = 16;
	CH_FOR_EACH (filling, &builder.pages)
		address_bits |= filling->address_bits;
	index->granule_shift = __builtin_ctzll(address_bits);
	struct ch_range whole = {UINT64_MAX, 0};
	if (count)
		whole = (struct ch_range){blocks->address[0],
		                          blocks->address[count - 1] +
		                              CH_MIN(ch_blocks_size(blocks, count - 1), ADDRESS_LIMIT)};
	CH_FOR_EACH (mapping, mappings) {
		if (mapping->end <= ADDRESS_LIMIT)
			whole = (struct ch_range){CH_MIN(whole.start, mapping->start),
			                          CH_MAX(whole.end, mapping->end)};
	}
	if (whole.end) {
		index->first = whole.start;
		index->reach = whole.end - whole.start + 1;
		index->low = index->first >> CH_ZONE_SHIFT << CH_ZONE_SHIFT;
		index->zone_count = ((index->first + index->reach - index->low) >> CH_ZONE_SHIFT) + 1;
	}
	index->zones = ch_alloc(index->zone_count, sizeof(*index->zones));
	index->cells = ch_alloc_column(pages * cells_per_page(index), sizeof(*index->cells));
	mark_touched(&builder, mappings);
	lay_out_zones(&builder, count);
	ch_parallel_for(jobs, pages, fill_page, &builder);
	CH_ARRAY_RELEASE(&builder.pages);
	return count == blocks->count;
}

bool ch_index_build(const struct ch_heap *heap, const struct ch_memory *memory,
                    const ch_ranges *mappings, unsigned jobs, struct ch_index *index)
{
	*index = (struct ch_index){.heap = heap, .blocks = &heap->live, .memory = memory};
	return build(index, mappings, jobs);
}

bool ch_index_build_pieces(const struct ch_heap *heap, const struct ch_pieces *pieces,
                           const struct ch_memory *memory, const ch_ranges *mappings, unsigned jobs,
                           struct ch_index *index)
{
	*index = (struct ch_index){
	    .heap = heap, .pieces = pieces, .blocks = &pieces->blocks, .memory = memory};
	ch_ranges covered = {0};
	CH_FOR_EACH (mapping, mappings)
		CH_PUSH(&covered, *mapping);
	CH_FOR_EACH (slab, &pieces->slabs)
		CH_PUSH(&covered, slab->extent);
	bool is_whole = build(index, &covered, jobs);
	CH_ARRAY_RELEASE(&covered);
	return is_whole;
}

void ch_index_release(struct ch_index *index)
{
	for (uint64_t z = 0; (z = next_touched(index, z)) < index->zone_count; z++)
		free(index->zones[z].pages);
	free(index->zones);
	free(index->touched);
	free(index->cells);
	*index = (struct ch_index){0};
}

void ch_index_make_sieve(const struct ch_index *index, const struct ch_cpu *cpu, unsigned jobs,
                         struct ch_sieve *sieve)
{
	ch_ranges zones = {0};
	for (uint64_t z = 0; (z = next_touched(index, z)) < index->zone_count; z++) {
		uint64_t start = index->low + (z << CH_ZONE_SHIFT);
		ch_ranges_add(&zones, CH_MAX(start, index->first),
		              CH_MIN(start + (1 << CH_ZONE_SHIFT), index->first + index->reach));
	}
	ch_ranges_normalize(&zones);
	ch_sieve_init(sieve, &zones, cpu->word_size, cpu->address_mask, jobs, false);
	CH_ARRAY_RELEASE(&zones);
}

static const struct ch_allocator *allocator_of(const struct ch_index *index, uint64_t address)
{
	if (index->sole_allocator)
		return index->sole_allocator;
	CH_FOR_EACH (allocator, &index->heap->allocators) {
		if (ch_ranges_contain(&allocator->managed, address))
			return allocator;
	}
	return &index->heap->allocators.items[0];
}

static uint64_t slack_of(const struct ch_allocator *allocator, uint64_t size)
{
	CH_FOR_EACH (rounding, &allocator->rounding) {
		if (size <= rounding->up_to)
			return rounding->slack;
	}
	return 0;
}

static bool is_in_slab(const struct ch_index *index, const struct ch_hit *hit)
{
	return index->pieces && hit->block != CH_NO_BLOCK &&
	       index->pieces->kinds[hit->block] != CH_PIECE_BLOCK;
}

static uint64_t slack_in_slab(const struct ch_index *index, const struct ch_hit *hit)
{
	enum {
		LARGEST_ALIGNMENT = 16
	};
	const struct ch_cut_slab *slab = ch_slab_at(index->pieces, hit->start);
	if (!slab || index->pieces->kinds[hit->block] != CH_PIECE_LISTED)
		return LARGEST_ALIGNMENT - 1;
	return slab->pool->rounding ? slab->pool->rounding - 1 : (hit->size - 1) / 2;
}

uint64_t ch_index_slack(const struct ch_index *index, const struct ch_hit *hit)
{
	if (is_in_slab(index, hit))
		return slack_in_slab(index, hit);
	return slack_of(allocator_of(index, hit->start), hit->size);
}

enum ch_fit ch_index_fit(const struct ch_index *index, const struct ch_hit *hit, uint64_t bytes)
{
	if (bytes > hit->size)
		return CH_FIT_NONE;
	uint64_t spare = hit->size - bytes;
	if (spare < 8)
		return CH_FIT_EXACT;
	if (is_in_slab(index, hit))
		return spare <= slack_in_slab(index, hit) ? CH_FIT_EXACT : CH_FIT_LOOSE;
	const struct ch_allocator *allocator = allocator_of(index, hit->start);
	if (spare <= slack_of(allocator, hit->size))
		return CH_FIT_EXACT;
	// The most of it is left by trimming a block to an alignment.
	uint64_t rare = hit->start % 32 ? CH_MIN(allocator->rare_slack, 16) : allocator->rare_slack;
	bool is_rare = rare && (spare <= rare || spare - rare <= slack_of(allocator, hit->size - rare));
	return is_rare ? CH_FIT_RARE : CH_FIT_LOOSE;
}
