// PostgreSQL's memory contexts. Each starts a malloc block with a header that all kinds share. The
// numbers that tag the kinds change with each release, so a kind is told by its shape. The sizes of
// a context's blocks must add up to its own count.
#include "heapwalk/pools/postgres.h"

enum {
	MOST_TAGS = 1024,
	LONGEST_TABLE_NAME = 64,
};

static enum ch_context_state (*const kinds[])(struct ch_context *) = {
    ch_context_list_set, ch_context_list_generation, ch_context_list_bump, ch_context_list_slab};

void ch_context_start(struct ch_context *context, uint32_t rounding)
{
	context->pool =
	    ch_pool_add(context->walk, (struct ch_pool){context->name, CH_POOL_FREES_ALL, rounding});
}

bool ch_context_add_block(struct ch_context *context, uint64_t address, uint64_t end,
                          struct ch_range unlisted)
{
	struct ch_slab slab = {context->extent, .unlisted = unlisted, .anchor = context->extent.start,
	                       .pool = context->pool};
	if (ch_range_contains(context->extent, address))
		slab.head = (struct ch_range){context->extent.start, address};
	else if (!ch_pool_extent(context->walk, address, end - address, &slab.extent))
		return false;
	ch_pool_add_slab(context->walk, slab);
	context->allocated += end - address;
	return address < end && end <= slab.extent.end;
}

void ch_context_add_record(struct ch_context *context)
{
	ch_pool_add_slab(context->walk,
	                 (struct ch_slab){context->extent, .head = context->extent,
	                                  .anchor = context->extent.start, .pool = context->pool});
}

// It ends, since a node has only one link back.
bool ch_context_each_node(struct ch_context *context, uint64_t head, const void *layout,
                          bool (*list)(struct ch_context *, const void *layout, uint64_t node))
{
	uint64_t links[2];
	if (!ch_pool_read(context->walk, head, 2, links))
		return false;
	for (uint64_t previous = head, node = links[1]; node != head;
	     previous = node, node = links[1]) {
		if (!ch_pool_read(context->walk, node, 2, links) || links[0] != previous ||
		    !list(context, layout, node))
			return false;
	}
	return true;
}

static bool has_header(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	const uint64_t *words = block->words;
	return !block->is_mapping && ch_low_half(words[CH_CONTEXT_TAG]) - 1 < MOST_TAGS &&
	       !(ch_high_half(words[CH_CONTEXT_TAG]) & 0xfefe) &&
	       words[CH_CONTEXT_ALLOCATED] % CH_POOL_WORD == 0 &&
	       ch_pool_is_static(walk, words[CH_CONTEXT_METHODS]) &&
	       ch_pool_is_static(walk, words[CH_CONTEXT_NAME]);
}

static bool is_in_tree(const struct ch_context *context)
{
	const uint64_t *words = context->words;
	uint64_t other[CH_CONTEXT_OWN_MEMBERS], address = context->extent.start;
	if (ch_pool_read(context->walk, words[CH_CONTEXT_FIRST_CHILD], CH_LENGTH(other), other) &&
	    other[CH_CONTEXT_PARENT] == address)
		return true;
	bool is_first = !words[CH_CONTEXT_PREVIOUS];
	return ch_pool_read(context->walk, words[is_first ? CH_CONTEXT_PARENT : CH_CONTEXT_PREVIOUS],
	                    CH_LENGTH(other), other) &&
	       other[is_first ? CH_CONTEXT_FIRST_CHILD : CH_CONTEXT_NEXT] == address;
}

// A context's identity may be the text of a query. Only a hash table's is a name, and PostgreSQL's
// own views show that in place of "dynahash".
static char *name_of(const struct ch_context *context)
{
	const uint64_t *words = context->words;
	bool is_reset = ch_high_half(words[CH_CONTEXT_TAG]) & 1;
	if (is_reset && !words[CH_CONTEXT_PARENT] && !words[CH_CONTEXT_FIRST_CHILD])
		return ch_strdup("MemoryContext (deleted)"); // it is kept for the next
	const char *name = ch_pool_constant_text(context->walk, words[CH_CONTEXT_NAME]);
	if (!name)
		return ch_strdup("MemoryContext");
	CH_AUTO_FREE char *table =
	    strcmp(name, "dynahash") == 0
	        ? ch_memory_string(context->walk->memory, words[CH_CONTEXT_IDENTITY],
	                           LONGEST_TABLE_NAME)
	        : NULL;
	return ch_format("MemoryContext %s", table && *table ? table : name);
}

// Some kinds count the context's record with its first block, and some do not.
static bool has_right_sum(const struct ch_context *context, size_t first_slab)
{
	uint64_t rest = context->words[CH_CONTEXT_ALLOCATED] - context->allocated;
	for (size_t i = first_slab; rest && i < context->walk->slabs.count; i++) {
		struct ch_range head = context->walk->slabs.items[i].slab.head;
		if (rest == head.end - head.start)
			return true;
	}
	return !rest;
}

static void try_context(struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	struct ch_context context = {.walk = walk,
	                             .extent = {block->address, block->address + block->size}};
	if (!ch_pool_read(walk, block->address, CH_MIN(block->size / CH_POOL_WORD, CH_CONTEXT_WORDS),
	                  context.words))
		return;
	CH_AUTO_FREE char *name = name_of(&context);
	context.name = name;
	size_t kept = walk->slabs.count;
	enum ch_context_state state = CH_CONTEXT_OTHER_KIND;
	for (size_t i = 0; i < CH_LENGTH(kinds) && state == CH_CONTEXT_OTHER_KIND; i++)
		state = kinds[i](&context);
	if (state == CH_CONTEXT_OTHER_KIND
	        ? is_in_tree(&context)
	        : state == CH_CONTEXT_DAMAGED || !has_right_sum(&context, kept))
		ch_pool_damaged(walk, kept, block->address);
}

static void walk_contexts(struct ch_pool_walk *walk)
{
	struct ch_pool_block block;
	for (size_t next = 0; ch_pool_next_block(walk, CH_POOL_SMALLEST_PROBED, &next, &block);) {
		if (has_header(walk, &block))
			try_context(walk, &block);
	}
}

static bool probe(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	return has_header(walk, block) && ch_context_set_keeper(walk, block->address);
}

const struct ch_pool_walker ch_pool_postgres = {
    .name = "PostgreSQL",
    .modules = {"postgres"},
    .probe = probe,
    .walk = walk_contexts,
};
