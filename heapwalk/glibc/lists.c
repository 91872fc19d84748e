// With safe-linking, a link is stored XORed with its own address >> 12. Read the wrong way, a list
// cannot end in null, so each list tells which way is right.
#include "heapwalk/glibc/lists.h"

enum {
	PROTECT_SHIFT = 12,
	FASTBIN_WORDS = 22 // more than M_MXFAST allows
};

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
	ch_block index = ch_blocks_search(&region->blocks.live, address);
	if (index == CH_NO_BLOCK || region->blocks.live.address[index] != address)
		return (struct ch_glibc_block){0};
	return (struct ch_glibc_block){region, index};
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
	struct ch_glibc_list_end end = {.is_plain = is_plain};
	// Each step marks a block and none is marked twice, so a cycle ends it too.
	for (uint64_t link = list->head; link; end.length++) {
		uint64_t address = link + list->link_to_block;
		struct ch_glibc_block block = ch_glibc_block_at(glibc, address);
		if (!block.region || block.region->use[block.index] != CH_GLIBC_LIVE ||
		    !ch_range_contains(list->sizes, ch_glibc_block_size(block)) ||
		    (list->key && ch_glibc_word(glibc, address + glibc->layout.word) != list->key)) {
			end.stray = address;
			return end;
		}
		ch_glibc_set_use(block, CH_GLIBC_CACHED);
		CH_PUSH(trail, block);
		link = ch_glibc_word(glibc, address) ^ (is_plain ? 0 : address >> PROTECT_SHIFT);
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
			ch_glibc_report(glibc, arena, ch_glibc_fault_at(glibc, end.stray), arena->address + at,
			                "part of the fastbin");
			arena->fastbins_in_doubt = true;
		} else if (end.length) {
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

// A small block that starts with what could be a fastbin link may be free, and so may its target.
static void doubt_if_linked(const struct ch_glibc *glibc, struct ch_glibc_block block,
                            uint64_t address)
{
	uint64_t stored = ch_glibc_word(glibc, address);
	uint64_t link = stored ^ (glibc->plain_linking ? 0 : address >> PROTECT_SHIFT);
	struct ch_glibc_block next = ch_glibc_block_at(glibc, link + glibc->layout.header);
	bool leads_on = next.region && ch_glibc_block_size(next) == ch_glibc_block_size(block);
	if (leads_on && next.region->use[next.index] == CH_GLIBC_LIVE)
		ch_glibc_set_use(next, CH_GLIBC_IN_DOUBT);
	bool leads_away = link % glibc->layout.header == 0 && !glibc->plain_linking && !next.region &&
	                  ch_range_contains(block.region->extent, link) &&
	                  !ch_glibc_block_at(glibc, stored).region;
	if (leads_on || leads_away || (!link && stored))
		ch_glibc_set_use(block, CH_GLIBC_IN_DOUBT);
}

void ch_glibc_sweep_for_strays(struct ch_glibc *glibc)
{
	unsigned word = glibc->layout.word;
	CH_FOR_EACH (region, &glibc->regions) {
		const struct ch_blocks *blocks = &region->blocks.live;
		for (size_t i = 0; region->arena && i < blocks->count; i++) {
			if (region->use[i] == CH_GLIBC_CACHED || region->use[i] == CH_GLIBC_OWN)
				continue;
			struct ch_glibc_block block = {region, i};
			uint64_t key = ch_glibc_word(glibc, blocks->address[i] + word);
			if (key && (glibc->tcache_key ? key == glibc->tcache_key
			                              : ch_map_get(&glibc->tcaches, key).number))
				ch_glibc_set_use(block, CH_GLIBC_CACHED);
			else if (region->arena->fastbins_in_doubt && blocks->size[i] <= FASTBIN_WORDS * word)
				doubt_if_linked(glibc, block, blocks->address[i]);
		}
	}
}
