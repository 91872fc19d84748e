// With safe-linking, a link is stored XORed with its own address >> 12. Read the wrong way, a list
// cannot end in null, so each list tells which way is right.
#include "heapwalk/glibc/lists.h"

#include "heapwalk/glibc/damage.h"

enum {
	PROTECT_SHIFT = 12,
	BLOCKS_PER_SLICE = 8,
	MANY_SEARCHES = 1024,
	LONG_LIST = 64,    // a broken one that is longer is not tried again
	FASTBIN_WORDS = 22 // more than M_MXFAST allows
};

static void make_slices(struct ch_glibc_region *region)
{
	const struct ch_blocks *blocks = &region->blocks.live;
	uint64_t size = region->extent.end - region->extent.start;
	while (size >> region->slice_shift > blocks->count / BLOCKS_PER_SLICE)
		region->slice_shift++;
	size_t count = (size >> region->slice_shift) + 2;
	region->slices = ch_alloc_column(count, sizeof(*region->slices));
	for (size_t slice = 0, block = 0; slice < count; slice++) {
		while (block < blocks->count &&
		       (blocks->address[block] - region->extent.start) >> region->slice_shift < slice)
			block++;
		region->slices[slice] = block;
	}
}

// Freeing a large tree leaves millions of chunks on a fastbin, in no order.
static ch_block search_region(struct ch_glibc_region *region, uint64_t address)
{
	struct ch_blocks part = region->blocks.live;
	if (!region->slices && part.count > MANY_SEARCHES && ++region->searches > MANY_SEARCHES)
		make_slices(region);
	ch_block first = 0;
	if (region->slices) {
		const ch_block *slice =
		    &region->slices[(address - region->extent.start) >> region->slice_shift];
		first = slice[0];
		part.address += first;
		part.size += first;
		part.count = slice[1] - first;
	}
	ch_block index = ch_blocks_search(&part, address);
	return index != CH_NO_BLOCK && part.address[index] == address ? first + index : CH_NO_BLOCK;
}

struct ch_glibc_block ch_glibc_block_at(const struct ch_glibc *glibc, uint64_t address)
{
	size_t low = 0, high = glibc->regions.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (glibc->regions.items[middle].extent.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == glibc->regions.count || address < glibc->regions.items[low].extent.start)
		return (struct ch_glibc_block){0};
	struct ch_glibc_region *region = &glibc->regions.items[low];
	ch_block index = search_region(region, address);
	return (struct ch_glibc_block){index == CH_NO_BLOCK ? NULL : region, index};
}

void ch_glibc_take_back(ch_glibc_trail *trail, size_t keep)
{
	while (trail->count > keep)
		ch_glibc_set_use(trail->items[--trail->count], CH_GLIBC_LIVE);
}

static struct ch_glibc_list_end follow(const struct ch_glibc *glibc,
                                       const struct ch_glibc_list *list, bool is_plain,
                                       ch_glibc_trail *trail)
{
	struct ch_glibc_list_end end = {.is_plain = is_plain, .sizes = list->sizes};
	// Each step marks a block and none is marked twice, so a cycle ends it too.
	for (uint64_t link = list->head; link; end.length++) {
		uint64_t address = link + list->link_to_block, stored = ch_glibc_word(glibc, address);
		struct ch_glibc_block block = ch_glibc_block_at(glibc, address);
		if (!block.region || block.region->use[block.index] != CH_GLIBC_LIVE ||
		    !ch_range_contains(list->sizes, ch_glibc_block_size(block)) ||
		    (list->key && ch_glibc_word(glibc, address + glibc->layout.word) != list->key)) {
			end.stray = address;
			return end;
		}
		ch_glibc_set_use(block, CH_GLIBC_CACHED);
		CH_PUSH(trail, block);
		end.last = address;
		link = stored ^ (is_plain ? 0 : address >> PROTECT_SHIFT);
	}
	end.is_clean = true;
	return end;
}

struct ch_glibc_list_end ch_glibc_follow_list(struct ch_glibc *glibc,
                                              const struct ch_glibc_list *list,
                                              ch_glibc_trail *trail)
{
	size_t before = trail->count;
	bool is_plain = glibc->plain_linking;
	struct ch_glibc_list_end end = follow(glibc, list, is_plain, trail);
	if (end.is_clean || glibc->safe_linking || glibc->plain_linking)
		return end;
	ch_glibc_take_back(trail, before);
	struct ch_glibc_list_end other = follow(glibc, list, true, trail);
	if (other.is_clean || other.length > end.length)
		return other;
	ch_glibc_take_back(trail, before);
	return follow(glibc, list, false, trail);
}

static void read_fastbins(struct ch_glibc *glibc, struct ch_glibc_arena *arena,
                          ch_glibc_trail *trail)
{
	const struct ch_glibc_layout *layout = &glibc->layout;
	uint64_t size = 2 * layout->header - layout->word;
	for (unsigned at = layout->fastbins; at < layout->top; at += layout->word) {
		struct ch_glibc_list list = {.head = ch_glibc_word(glibc, arena->address + at),
		                             .link_to_block = layout->header,
		                             .sizes = {size, size + 1}};
		size += layout->header;
		trail->count = 0;
		struct ch_glibc_list_end end = ch_glibc_follow_list(glibc, &list, trail);
		if (!end.is_clean) {
			ch_glibc_blame_list(glibc, arena, arena->address + at, end);
			arena->fastbins_in_doubt = true;
		} else if (end.length > end.is_plain) { // a lone null may be a zeroed protected link
			*(end.is_plain ? &glibc->plain_linking : &glibc->safe_linking) = true;
		}
	}
}

void ch_glibc_read_fastbins(struct ch_glibc *glibc)
{
	ch_glibc_trail trail = {0};
	CH_FOR_EACH (arena, &glibc->arenas) {
		if (arena->address)
			read_fastbins(glibc, arena, &trail);
	}
	CH_ARRAY_RELEASE(&trail);
}

// To merge a fastbin's chunks, malloc first takes the whole list. Only a register then leads to it.
void ch_glibc_read_detached_fastbins(struct ch_glibc *glibc)
{
	const struct ch_glibc_layout *layout = &glibc->layout;
	ch_glibc_trail trail = {0};
	CH_FOR_EACH (thread, &glibc->process->threads) {
		for (unsigned i = 0; i < glibc->process->cpu->register_count; i++) {
			struct ch_glibc_block first =
			    ch_glibc_block_at(glibc, thread->registers[i] + layout->header);
			struct ch_glibc_arena *arena = first.region ? first.region->arena : NULL;
			uint64_t size = arena && arena->busy ? ch_glibc_block_size(first) : UINT64_MAX;
			if (size > FASTBIN_WORDS * layout->word || layout->top == layout->fastbins ||
			    arena->fastbins_in_doubt)
				continue;
			struct ch_glibc_list list = {.head = thread->registers[i],
			                             .link_to_block = layout->header,
			                             .sizes = {size, size + 1}};
			trail.count = 0;
			if (!ch_glibc_follow_list(glibc, &list, &trail).is_clean) {
				arena->fastbins_in_doubt = trail.count > LONG_LIST;
				ch_glibc_take_back(&trail, 0);
			}
		}
	}
	CH_ARRAY_RELEASE(&trail);
}

// Whether a block's first word, read with safe-linking, is null or a chunk's or block's address.
static bool is_protected_link(const struct ch_glibc *glibc, uint64_t address, uint64_t stored)
{
	uint64_t link = stored ^ address >> PROTECT_SHIFT;
	if (glibc->plain_linking || link % glibc->layout.header)
		return false;
	// At low addresses, protection moves an ordinary pointer by too little to leave the heap.
	return !link ||
	       (ch_memory_segment(glibc->memory, link) && !ch_glibc_block_at(glibc, stored).region);
}

// A plain link is a sign only if it leads to the header of a chunk of the same size.
static void doubt_plain_link(const struct ch_glibc *glibc, struct ch_glibc_block block,
                             uint64_t link)
{
	uint64_t field =
	    link % glibc->layout.header ? 0 : ch_glibc_word(glibc, link + glibc->layout.word);
	if ((field & ~(uint64_t)CH_GLIBC_FLAGS) != ch_glibc_block_size(block) + glibc->layout.word)
		return;
	struct ch_glibc_block next = ch_glibc_block_at(glibc, link + glibc->layout.header);
	if (!next.region)
		return;
	ch_glibc_set_use(block, CH_GLIBC_IN_DOUBT);
	if (next.region->use[next.index] == CH_GLIBC_LIVE)
		ch_glibc_set_use(next, CH_GLIBC_IN_DOUBT);
}

static void judge_by_content(const struct ch_glibc *glibc, struct ch_glibc_block block)
{
	unsigned word = glibc->layout.word;
	uint64_t address = block.region->blocks.live.address[block.index];
	const uint8_t *bytes = ch_memory_bytes(glibc->memory, address, glibc->layout.header);
	if (!bytes)
		return;
	uint64_t link = ch_load(bytes, word), key = ch_load(bytes + word, word);
	bool may_be_fast = block.region->arena->fastbins_in_doubt &&
	                   ch_glibc_block_size(block) <= FASTBIN_WORDS * word;
	bool may_be_cached = key && !glibc->tcache_key;
	if (key && (may_be_cached ? ch_map_get(&glibc->tcaches, key).number : key == glibc->tcache_key))
		ch_glibc_set_use(block, CH_GLIBC_CACHED);
	else if ((may_be_fast || may_be_cached) && is_protected_link(glibc, address, link))
		ch_glibc_set_use(block, CH_GLIBC_IN_DOUBT);
	else if (may_be_fast && !glibc->safe_linking && !glibc->tcache_key)
		doubt_plain_link(glibc, block, link);
}

void ch_glibc_sweep_for_strays(struct ch_glibc *glibc)
{
	CH_FOR_EACH (region, &glibc->regions) {
		for (size_t i = 0; region->arena && i < region->blocks.live.count; i++) {
			if (region->use[i] != CH_GLIBC_CACHED && region->use[i] != CH_GLIBC_OWN)
				judge_by_content(glibc, (struct ch_glibc_block){region, i});
		}
	}
}
