// PostgreSQL's Slab context. Its chunks have one size, and each block has a list of its free ones.
// The blocks are on several lists, by how full they are.
#include "heapwalk/pools/postgres.h"

// A SlabBlock from PostgreSQL 16.
enum {
	BLOCK_CONTEXT,
	BLOCK_COUNTS, // of free chunks, and of those among them that were never used
	BLOCK_FREE_LIST,
	BLOCK_LINKS = 4,
	BLOCK_WORDS = 6,
};

// A SlabBlock up to PostgreSQL 15, whose free list is one of indexes.
enum {
	OLD_BLOCK_FREE = 2, // how many chunks are, and the first
	OLD_BLOCK_WORDS,
};

enum {
	LIST = 2 * CH_POOL_WORD,
	OLD_CHUNK_HEADER = 2 * CH_POOL_WORD,
	LISTS_BY_FULLNESS = 3,
};

struct layout {
	uint64_t size, stride, block_size, count; // of chunks
	uint64_t lists, list_count;
	uint64_t empty_list; // 0 up to PostgreSQL 15
};

static uint64_t first_chunk(const struct layout *layout)
{
	return (layout->empty_list ? BLOCK_WORDS : OLD_BLOCK_WORDS) * sizeof(uint64_t);
}

static bool is_sound(const struct layout *layout, uint64_t header)
{
	return layout->size && layout->size < layout->block_size && layout->block_size <= UINT32_MAX &&
	       layout->stride == ch_pool_align(layout->size, CH_POOL_WORD) + header && layout->count &&
	       layout->block_size > first_chunk(layout) &&
	       layout->count == (layout->block_size - first_chunk(layout)) / layout->stride;
}

static bool find_layout(const struct ch_context *context, struct layout *layout)
{
	const uint64_t *own = context->words + CH_CONTEXT_OWN_MEMBERS, word = CH_POOL_WORD;
	uint64_t start = context->extent.start + CH_CONTEXT_OWN_MEMBERS * word;
	// From PostgreSQL 17, in 16, and before.
	const struct layout layouts[] = {
	    {ch_low_half(own[0]), ch_high_half(own[0]), ch_low_half(own[1]), ch_high_half(own[1]),
	     start + 6 * word, LISTS_BY_FULLNESS, start + 3 * word},
	    {own[0], own[1], own[2], ch_low_half(own[3]), start + 8 * word, LISTS_BY_FULLNESS,
	     start + 5 * word},
	    {own[0], own[1], own[2], ch_low_half(own[4]), start + 6 * word, ch_low_half(own[4]) + 1ull,
	     0},
	};
	for (size_t i = 0; i < CH_LENGTH(layouts); i++) {
		*layout = layouts[i];
		if (is_sound(layout, layout->empty_list ? word : OLD_CHUNK_HEADER) &&
		    layout->lists + layout->list_count * LIST <= context->extent.end)
			return true;
	}
	return false;
}

// The index of a chunk, by the link to it. The end of a list is `count`, and a wrong link is more.
static uint64_t slot_of(const struct layout *layout, uint64_t block, uint64_t link)
{
	if (!layout->empty_list)
		return ch_low_half(link);
	uint64_t offset = link - block - first_chunk(layout), slot = offset / layout->stride;
	if (!link)
		return layout->count;
	return offset % layout->stride || slot >= layout->count ? UINT64_MAX : slot;
}

static bool list_block(struct ch_context *context, const void *form, uint64_t node)
{
	const struct layout *layout = form;
	bool is_old = !layout->empty_list;
	uint64_t block[BLOCK_WORDS], address = is_old ? node : node - BLOCK_LINKS * sizeof(*block);
	if (!ch_pool_read(context->walk, address, is_old ? OLD_BLOCK_WORDS : BLOCK_WORDS, block) ||
	    (!is_old && block[BLOCK_CONTEXT] != context->extent.start) ||
	    !ch_memory_bytes(context->walk->memory, address, layout->block_size) ||
	    !ch_context_add_block(context, address, address + layout->block_size, (struct ch_range){0}))
		return false;
	uint64_t unused = is_old ? 0 : ch_high_half(block[BLOCK_COUNTS]);
	uint64_t free_count = ch_low_half(block[is_old ? OLD_BLOCK_FREE : BLOCK_COUNTS]);
	uint64_t link = is_old ? ch_high_half(block[OLD_BLOCK_FREE]) : block[BLOCK_FREE_LIST];
	uint64_t size = ch_pool_align(layout->size, CH_POOL_WORD);
	uint64_t first = address + first_chunk(layout) + layout->stride - size;
	CH_AUTO_MAP freed = {0};
	for (uint64_t slot; (slot = slot_of(layout, address, link)) != layout->count;) {
		if (slot > layout->count || !ch_map_add(&freed, slot) ||
		    !ch_pool_read(context->walk, first + slot * layout->stride, 1, &link))
			return false;
	}
	for (uint64_t slot = 0; slot + unused < layout->count; slot++) {
		if (!ch_map_get(&freed, slot).number)
			ch_pool_add_object(context->walk, first + slot * layout->stride, size);
	}
	return freed.count + unused == free_count && free_count <= layout->count;
}

enum ch_context_state ch_context_list_slab(struct ch_context *context)
{
	struct layout layout;
	if (!find_layout(context, &layout))
		return CH_CONTEXT_OTHER_KIND;
	ch_context_start(context, CH_POOL_WORD);
	ch_context_add_record(context);
	if (layout.empty_list && !ch_context_each_node(context, layout.empty_list, &layout, list_block))
		return CH_CONTEXT_DAMAGED;
	for (uint64_t i = 0; i < layout.list_count; i++) {
		if (!ch_context_each_node(context, layout.lists + i * LIST, &layout, list_block))
			return CH_CONTEXT_DAMAGED;
	}
	return CH_CONTEXT_LISTED;
}
