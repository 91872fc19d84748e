// PostgreSQL's Generation and Bump contexts, which fill their blocks from the start and never use a
// chunk twice. Bump's chunks have no headers.
#include "heapwalk/pools/postgres.h"

// The last members of a GenerationBlock, after its links and, from PostgreSQL 16, its context.
enum {
	BLOCK_SIZE,
	BLOCK_COUNTS, // of chunks, and of those that are free
	BLOCK_USED_END,
	BLOCK_END,
	BLOCK_WORDS,
};

// A GenerationChunk up to PostgreSQL 15.
enum {
	CHUNK_SIZE,
	CHUNK_BLOCK,
	CHUNK_CONTEXT, // 0 once it is free
	CHUNK_WORDS,
};

enum {
	LINKS = 2 * CH_POOL_WORD,
	GENERATION_METHOD = 4,
	BUMP_LIST = CH_CONTEXT_OWN_MEMBERS + 2,
	BUMP_HEADER = LINKS + 2 * CH_POOL_WORD,
};

static const struct layout {
	unsigned list;        // the word of the context where the list of blocks starts
	unsigned method_bits; // 0 for the old chunk header
	bool has_keeper;      // its first block follows the list
} layouts[] = {
    {CH_CONTEXT_OWN_MEMBERS + 4, 4, true}, // from PostgreSQL 17
    {CH_CONTEXT_OWN_MEMBERS + 7, 3, true}, // 16
    {CH_CONTEXT_OWN_MEMBERS + 7, 0, true}, // 15
    {CH_CONTEXT_OWN_MEMBERS + 2, 0, false},
};

static uint64_t header_size(const struct layout *layout)
{
	return LINKS + (BLOCK_WORDS + (layout->method_bits != 0)) * sizeof(uint64_t);
}

static bool read_block(const struct ch_context *context, const struct layout *layout,
                       uint64_t address, uint64_t *block)
{
	uint64_t start = address + header_size(layout), owner = context->extent.start;
	return (!layout->method_bits || ch_pool_read(context->walk, address + LINKS, 1, &owner)) &&
	       owner == context->extent.start &&
	       ch_pool_read(context->walk, start - BLOCK_WORDS * sizeof(*block), BLOCK_WORDS, block) &&
	       block[BLOCK_END] - address == block[BLOCK_SIZE] && block[BLOCK_USED_END] >= start &&
	       block[BLOCK_USED_END] <= block[BLOCK_END];
}

static bool read_chunk(const struct ch_context *context, const struct layout *layout,
                       uint64_t block, struct ch_range rest, struct ch_range *object, bool *is_free)
{
	uint64_t header[CHUNK_WORDS], words = layout->method_bits ? 1 : CHUNK_WORDS;
	uint64_t start = rest.start + words * CH_POOL_WORD, size;
	if (start > rest.end || !ch_pool_read(context->walk, rest.start, words, header))
		return false;
	if (layout->method_bits) {
		struct ch_context_chunk chunk = ch_context_decode(header[0], layout->method_bits);
		if (chunk.method != GENERATION_METHOD ||
		    (!chunk.has_own_block && chunk.offset != rest.start - block))
			return false;
		size = chunk.has_own_block ? rest.end - start : chunk.value;
		*is_free = false;
	} else {
		size = header[CHUNK_SIZE];
		*is_free = !header[CHUNK_CONTEXT];
		if (header[CHUNK_BLOCK] != block ||
		    (!*is_free && header[CHUNK_CONTEXT] != context->extent.start))
			return false;
	}
	*object = (struct ch_range){start, start + size};
	return size <= rest.end - start;
}

static bool list_generation(struct ch_context *context, const void *form, uint64_t address)
{
	const struct layout *layout = form;
	uint64_t block[BLOCK_WORDS];
	if (!read_block(context, layout, address, block))
		return false;
	uint32_t chunks = ch_low_half(block[BLOCK_COUNTS]), freed = ch_high_half(block[BLOCK_COUNTS]);
	struct ch_range rest = {address + header_size(layout), block[BLOCK_USED_END]}, object;
	// The one-word header does not say whether its chunk is free.
	if (layout->method_bits && freed)
		return ch_context_add_block(context, address, block[BLOCK_END],
		                            freed < chunks ? rest : (struct ch_range){0});
	if (!ch_context_add_block(context, address, block[BLOCK_END], (struct ch_range){0}))
		return false;
	for (bool is_free; rest.start < rest.end; rest.start = object.end, chunks--) {
		if (!read_chunk(context, layout, address, rest, &object, &is_free))
			return false;
		freed -= is_free;
		if (!is_free && object.start < object.end)
			ch_pool_add_object(context->walk, object.start, object.end - object.start);
	}
	return !chunks && !freed;
}

static uint64_t list_head(const struct ch_context *context, unsigned word)
{
	return context->extent.start + word * sizeof(uint64_t);
}

static bool has_layout(const struct ch_context *context, const struct layout *layout)
{
	uint64_t head = list_head(context, layout->list), first = context->words[layout->list + 1];
	uint64_t block[BLOCK_WORDS];
	if (layout->has_keeper)
		return ch_range_contains(context->extent, head + LINKS) &&
		       read_block(context, layout, head + LINKS, block);
	return ch_pool_fits(head + LINKS - context->extent.start,
	                    context->extent.end - context->extent.start) &&
	       (first == head || read_block(context, layout, first, block));
}

enum ch_context_state ch_context_list_generation(struct ch_context *context)
{
	for (const struct layout *layout = layouts; layout < layouts + CH_LENGTH(layouts); layout++) {
		if (!has_layout(context, layout))
			continue;
		ch_context_start(context, CH_POOL_WORD);
		if (!layout->has_keeper)
			ch_context_add_record(context);
		return ch_context_each_node(context, list_head(context, layout->list), layout,
		                            list_generation)
		           ? CH_CONTEXT_LISTED
		           : CH_CONTEXT_DAMAGED;
	}
	return CH_CONTEXT_OTHER_KIND;
}

static bool read_bump(const struct ch_context *context, uint64_t address, uint64_t *ends)
{
	return ch_pool_read(context->walk, address + LINKS, 2, ends) &&
	       ends[0] >= address + BUMP_HEADER && ends[0] <= ends[1];
}

static bool list_bump(struct ch_context *context, const void *layout, uint64_t address)
{
	(void)layout;
	uint64_t ends[2];
	return read_bump(context, address, ends) &&
	       ch_context_add_block(context, address, ends[1],
	                            (struct ch_range){address + BUMP_HEADER, ends[0]});
}

enum ch_context_state ch_context_list_bump(struct ch_context *context)
{
	uint64_t head = list_head(context, BUMP_LIST), ends[2];
	if (!read_bump(context, head + LINKS, ends) ||
	    !ch_pool_fits(ends[1] - context->extent.start, context->extent.end - context->extent.start))
		return CH_CONTEXT_OTHER_KIND;
	ch_context_start(context, CH_POOL_WORD);
	return ch_context_each_node(context, head, NULL, list_bump) ? CH_CONTEXT_LISTED
	                                                            : CH_CONTEXT_DAMAGED;
}
