// The record of a page. No member tells the release, so a layout stands only where the origin, the
// start, the size of a block and the counts all describe the same memory.
#include "heapwalk/mimalloc/v3/state.h"

enum {
	HAS_ALIGNED = 2, // in the thread's id
	THREAD_FLAGS = 7,
	META_THREAD = 8, // the id of no thread, for pages that hold mimalloc's own data
	IS_OWNED = 1,    // in the head of the thread-free list
	ORIGIN_KIND = 16,
};

#define EARLY_MEMBERS                                                                              \
	.free = 8, .used = 16, .capacity = 18, .local_free = 24, .thread_free = 32, .block_size = 40,  \
	.start = 48, .next = 72, .arena_kind = 7

// Of two that fit equally well, the first is taken.
const struct ch_mi3_layout ch_mi3_layouts[] = {
    {EARLY_MEMBERS, .page.size = 120, .start_size = 8, .owner = 56, .origin = 96}, // 3.2 and 3.3
    {EARLY_MEMBERS, .page.size = 120, .start_size = 8, .owner = 64, .origin = 96,
     .may_keep_entries = true}, // 3.0 and 3.1
    {EARLY_MEMBERS, .page.size = 112, .start_size = 4, .start_unit = 8, .owner = 56,
     .origin = 88}, // 3.4
    {.page.size = 128,
     .thread = 8,
     .free = 16,
     .local_free = 24,
     .block_size = 32,
     .used = 40,
     .start = 48,
     .start_size = 8,
     .start_unit = 1,
     .capacity = 56,
     .thread_free = 64,
     .owner = 72,
     .next = 88,
     .origin = 104,
     .arena_kind = 6,
     .has_regions = true}, // 3.6
};

const size_t ch_mi3_layout_count = CH_LENGTH(ch_mi3_layouts);

static bool place_in_arena(const uint8_t *origin, struct ch_mi3_record *record)
{
	struct ch_mi_page *page = &record->page;
	uint64_t index = ch_load(origin + 8, 4), count = ch_load(origin + 12, 4);
	page->extent.end = page->extent.start + count * CH_MI_SLICE;
	record->arena = ch_load(origin, 8);
	record->arena_start = page->extent.start - index * CH_MI_SLICE;
	return record->arena_start <= record->arena && record->arena < page->extent.start &&
	       page->start < page->extent.end &&
	       page->reserved == (page->extent.end - page->start) / page->slot_size;
}

static bool place_in_mapping(const struct ch_mi *mi, const uint8_t *origin,
                             struct ch_mi3_record *record)
{
	struct ch_mi_page *page = &record->page;
	uint64_t end = page->start + page->reserved * page->slot_size;
	uint64_t base = ch_load(origin, 8), size = ch_load(origin + 8, 8);
	page->extent.end = page->reserved == 1 ? end : (end + CH_MI_SLICE - 1) & -(uint64_t)CH_MI_SLICE;
	// Early releases leave the size out, or count it from the aligned start.
	record->mapping = (struct ch_range){base, CH_MAX(base + size, page->extent.end)};
	return base && base <= page->record && page->record < page->start && !(size >> 48) &&
	       ch_memory_segment(mi->memory, end - 1) &&
	       page->reserved == (page->extent.end - page->start) / page->slot_size;
}

bool ch_mi3_read_record(const struct ch_mi *mi, const struct ch_mi3_layout *layout,
                        uint64_t address, struct ch_mi3_record *ret)
{
	uint8_t bytes[CH_MI3_MOST_RECORD];
	if (!ch_memory_read(mi->memory, address, layout->page.size, bytes))
		return false;
	uint64_t thread = ch_load(bytes + layout->thread, 8), id = thread & ~(uint64_t)THREAD_FLAGS;
	uint64_t start = ch_load(bytes + layout->start, layout->start_size);
	if (layout->start_unit)
		start = address + start * layout->start_unit;
	*ret = (struct ch_mi3_record){
	    .page = {.extent.start = start & -(uint64_t)CH_MI_SLICE,
	             .record = address,
	             .start = start,
	             .slot_size = ch_load(bytes + layout->block_size, 8),
	             .lists = {ch_load(bytes + layout->free, 8), ch_load(bytes + layout->local_free, 8),
	                       ch_load(bytes + layout->thread_free, 8) & ~(uint64_t)IS_OWNED},
	             .heap = id ? ch_load(bytes + layout->owner, 8) : 0,
	             .capacity = ch_load(bytes + layout->capacity, 2),
	             .reserved = ch_load(bytes + layout->capacity + 2, 2),
	             .used = ch_load(bytes + layout->used, 2),
	             .arena = CH_NO_ARENA,
	             .has_aligned = thread & HAS_ALIGNED},
	    .next = id ? ch_load(bytes + layout->next, 8) : 0,
	    .is_meta = id == META_THREAD,
	};
	const struct ch_mi_page *page = &ret->page;
	if (!page->reserved || page->capacity > page->reserved || page->slot_size < 8 ||
	    page->slot_size % 8 || page->slot_size >> 46 || start >> 57 || start < CH_MI_SLICE)
		return false;
	const uint8_t *origin = bytes + layout->origin;
	uint64_t kind = ch_load(origin + ORIGIN_KIND, 4);
	if (kind == layout->arena_kind)
		return place_in_arena(origin, ret);
	return layout->arena_kind - kind <= 3 && place_in_mapping(mi, origin, ret);
}
