#include "heapwalk/pools/walker.h"

#include <ctype.h>
#include <inttypes.h>

enum {
	LONGEST_NAME = 200,
	PREFETCH_LEAD = 64, // blocks
	PREFETCH_STEP = 44, // reaches each cache line of a block's first words
};

bool ch_pool_load(const struct ch_pool_walk *walk, uint64_t address, uint64_t size,
                  struct ch_pool_block *block)
{
	*block = (struct ch_pool_block){.address = address, .size = size};
	return ch_pool_read(walk, address, CH_MIN(size / CH_POOL_WORD, CH_POOL_BLOCK_WORDS),
	                    block->words);
}

bool ch_pool_block_at(const struct ch_pool_walk *walk, uint64_t address,
                      struct ch_pool_block *block)
{
	size_t at = ch_blocks_count_before(walk->live, address);
	return at < walk->live->count && walk->live->address[at] == address &&
	       ch_pool_load(walk, address, ch_blocks_size(walk->live, at), block);
}

// A pass over the blocks waits mostly for memory. Those ahead are taken to be in the same segment.
static void prefetch(const struct ch_blocks *live, uint64_t least, size_t first, size_t end,
                     uintptr_t shift)
{
	for (size_t at = first + PREFETCH_LEAD; at < CH_MIN(end + PREFETCH_LEAD, live->count); at++) {
		if (ch_blocks_size(live, at) < least)
			continue;
		for (size_t offset = 0; offset < CH_POOL_SMALLEST_PROBED; offset += PREFETCH_STEP)
			// NOLINTNEXTLINE(performance-no-int-to-ptr): it may be no object's address
			__builtin_prefetch((const void *)(live->address[at] + shift + offset));
	}
}

bool ch_pool_next_block(const struct ch_pool_walk *walk, uint64_t least, size_t *next,
                        struct ch_pool_block *block)
{
	const struct ch_blocks *live = walk->live;
	for (size_t at = *next; at < live->count; at++) {
		if (ch_blocks_size(live, at) < least)
			continue;
		uint64_t address = live->address[at], size = ch_blocks_size(live, at);
		const uint8_t *bytes = ch_memory_bytes(walk->memory, address, sizeof(block->words));
		if (bytes && size >= sizeof(block->words)) {
			block->address = address;
			block->size = size;
			block->is_mapping = false;
			memcpy(block->words, bytes, sizeof(block->words));
			prefetch(live, least, *next, at + 1, (uintptr_t)bytes - address);
		} else if (!ch_pool_load(walk, address, size, block)) {
			continue;
		}
		*next = at + 1;
		return true;
	}
	return false;
}

bool ch_pool_extent(const struct ch_pool_walk *walk, uint64_t address, uint64_t size,
                    struct ch_range *extent)
{
	struct ch_pool_block block;
	if (ch_pool_block_at(walk, address, &block)) {
		*extent = (struct ch_range){address, address + block.size};
		return size <= block.size;
	}
	const struct ch_range *mapping = ch_ranges_after(&walk->mappings, address);
	*extent = (struct ch_range){address, address + size};
	return mapping && mapping->start <= address && size <= mapping->end - address;
}

bool ch_pool_is_static(const struct ch_pool_walk *walk, uint64_t address)
{
	return ch_process_module(walk->process, address) != NULL;
}

static const char *read_constant_text(struct ch_pool_walk *walk, uint64_t address)
{
	const struct ch_segment *segment = ch_memory_segment(walk->memory, address);
	if (!ch_pool_is_static(walk, address) || (segment && segment->access & CH_WRITE))
		return NULL;
	char text[LONGEST_NAME];
	for (size_t i = 0; i < sizeof(text); i++) {
		if (!walk->symbols->read(walk->symbols->context, address + i, 1, &text[i]))
			return NULL;
		if (!isprint((unsigned char)text[i]))
			return i && !text[i] ? ch_arena_strdup(&walk->result->arena, text) : NULL;
	}
	return NULL;
}

const char *ch_pool_constant_text(struct ch_pool_walk *walk, uint64_t address)
{
	const char *text = ch_map_get(&walk->names, address).constant;
	if (!text && ch_pool_is_static(walk, address)) {
		text = read_constant_text(walk, address);
		ch_map_at(&walk->names, address)->constant = text ? text : "";
	}
	return text && *text ? text : NULL;
}

// Holes do not end a run here, since a record may have zeros in it.
static void visit_range(const struct ch_memory *memory, struct ch_range rest,
                        void (*visit)(void *context, struct ch_run run), void *context)
{
	uint64_t end = rest.end;
	for (struct ch_run run; ch_memory_next_run(memory, &rest, &run);) {
		uint64_t longer = CH_MIN(run.size + CH_POOL_SMALLEST_PROBED, end - run.address);
		if (longer > run.size && ch_memory_bytes(memory, run.address, longer))
			run.size = longer;
		if (run.address % CH_POOL_WORD == 0)
			visit(context, run);
	}
}

// What lies below a stack pointer is left from calls that have returned.
static void add_dead_stacks(const struct ch_pool_walk *walk, ch_ranges *ranges)
{
	CH_FOR_EACH (thread, &walk->process->threads) {
		uint64_t top =
		    thread->registers[walk->process->cpu->stack_pointer] - walk->process->cpu->red_zone;
		const struct ch_segment *stack = ch_memory_segment(walk->memory, top);
		if (thread->has_registers && stack && !ch_pool_is_static(walk, top))
			ch_ranges_add(ranges, stack->start, top & -CH_POOL_WORD);
	}
}

void ch_pool_each_run(const struct ch_pool_walk *walk,
                      void (*visit)(void *context, struct ch_run run), void *context)
{
	ch_ranges passed = {0};
	add_dead_stacks(walk, &passed);
	CH_FOR_EACH (range, &walk->managed)
		ch_ranges_add(&passed, range->start, range->end);
	ch_ranges_normalize(&passed);
	CH_FOR_EACH (segment, &walk->memory->segments) {
		struct ch_range rest = {segment->start, segment->end};
		for (struct ch_range gap;
		     segment->access & CH_WRITE && ch_ranges_next_gap(&passed, &rest, &gap);)
			visit_range(walk->memory, gap, visit, context);
	}
	CH_ARRAY_RELEASE(&passed);
	// Blocks with at most a word between them are visited together.
	const struct ch_blocks *live = walk->live;
	for (size_t at = 0; at < live->count;) {
		struct ch_range range = {live->address[at], live->address[at]};
		for (; at < live->count && live->address[at] <= range.end + CH_POOL_WORD; at++)
			range.end = live->address[at] + ch_blocks_size(live, at);
		visit_range(walk->memory, range, visit, context);
	}
}

uint32_t ch_pool_add(struct ch_pool_walk *walk, struct ch_pool pool)
{
	struct ch_pools *result = walk->result;
	union ch_value *number =
	    ch_map_at(&walk->pool_numbers, ch_hash_bytes(pool.name, strlen(pool.name)) ^
	                                       ch_key_pair(pool.lifetime, pool.rounding));
	if (!number->number || strcmp(result->pools.items[number->number - 1].name, pool.name) != 0) {
		pool.name = ch_arena_strdup(&result->arena, pool.name);
		CH_PUSH(&result->pools, pool);
		number->number = result->pools.count;
	}
	return number->number - 1;
}

void ch_pool_add_slab(struct ch_pool_walk *walk, struct ch_slab slab)
{
	CH_PUSH(&walk->slabs, (struct ch_found_slab){slab, .first_object = walk->objects.count});
}

void ch_pool_damaged(struct ch_pool_walk *walk, size_t kept, uint64_t address)
{
	if (kept < walk->slabs.count) {
		walk->objects.count = walk->slabs.items[kept].first_object;
		walk->slabs.count = kept;
	}
	ch_warn(walk->warnings, CH_WARNING_DAMAGED_POOL,
	        "the %s pool at %#" PRIx64 " is damaged, was being changed, or is not all in the "
	        "dump; its objects are not told apart",
	        walk->walker->name, address);
}
