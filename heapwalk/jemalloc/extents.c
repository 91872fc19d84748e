// Reads the extents: runs of pages that are a slab, one large block, or unused. The tree names an
// extent's record at its first and last page, and at every page of a slab. An extent counts once
// its record, both ends and its size class agree.
#include "heapwalk/jemalloc/state.h"

enum {
	CLASSES_PER_DOUBLING = 4,
	STATE_MUZZY = 2,
	STATE_RETAINED = 3,
};

struct reader {
	struct ch_je *je;
	struct ch_je_entry head; // of the extent whose last page is still to come, if it has a record
	struct ch_je_extent open;
	uint64_t last_broken; // record
	uint64_t mark_words;
	CH_ARRAY(struct ch_je_entry) unused; // entries of no class whose records do not fit them
	bool has_guards;
};

// Powers of two up to the quantum, multiples of it, and then four classes to each doubling.
static void compute_classes(struct ch_je *je)
{
	uint64_t quantum = 8 << (235 - je->format.class_count) / 3, size = 8;
	je->page = (uint64_t)1 << je->tree.page_shift;
	for (unsigned class = 0; class < je->format.class_count; class ++) {
		je->class_size[class] = size;
		if (size < CLASSES_PER_DOUBLING * je->page)
			je->small_classes = class + 1;
		uint64_t step = ((uint64_t)1 << (63 - __builtin_clzll(size))) / CLASSES_PER_DOUBLING;
		size += size < quantum ? size : CH_MAX(step, quantum);
	}
}

// Fills in the extent as far as its record alone tells. False if that makes no sense.
static bool decode(const struct ch_je *je, uint64_t record, const uint8_t *bytes,
                   struct ch_je_extent *extent)
{
	uint64_t bits = ch_load(bytes, 8), address = ch_load(bytes + CH_JE_RECORD_ADDRESS, 8);
	uint64_t size = ch_load(bytes + CH_JE_RECORD_SIZE, 8) & -je->page;
	unsigned state = bits >> je->format.state_shift & je->format.state_mask;
	*extent = (struct ch_je_extent){.start = address & -je->page,
	                                .end = (address & -je->page) + size,
	                                .record = record,
	                                .offset = address % je->page,
	                                .arena = bits & CH_JE_ARENA_MASK,
	                                .class = bits >> je->format.class_shift};
	if (extent->end <= extent->start)
		return false;
	if (state || extent->class == je->format.class_count) {
		bool is_returned = state == STATE_MUZZY || state == STATE_RETAINED;
		extent->kind = is_returned ? CH_JE_RETURNED : CH_JE_DIRTY;
		return true;
	}
	uint64_t class_size = je->class_size[extent->class];
	if (!class_size)
		return false;
	if (bits & CH_JE_SLAB_BIT) {
		extent->kind = CH_JE_SLAB;
		extent->blocks = size / class_size;
		extent->free_blocks = (bits >> (je->format.class_shift + 8)) % (je->page / 4);
		return extent->class < je->small_classes && !extent->offset && size >= class_size &&
		       size / class_size <= je->page / 8;
	}
	extent->kind = CH_JE_LARGE;
	extent->blocks = 1;
	if (extent->offset % CH_JE_CACHE_LINE)
		return false;
	if (extent->class < je->small_classes)
		return size >= class_size && size <= (CLASSES_PER_DOUBLING + 1) * je->page;
	return size > je->class_size[extent->class - 1] && size <= class_size + je->page;
}

static void leave_out(struct reader *reader, struct ch_je_entry entry, uint64_t end,
                      const char *why)
{
	struct ch_je *je = reader->je;
	ch_ranges_add(&je->doubtful, entry.page, end);
	if (entry.record == reader->last_broken)
		return;
	reader->last_broken = entry.record;
	je->walk->partial = true;
	if (ch_calls_excuse(&je->calls, entry.record, CH_JE_RECORD_BYTES) ||
	    ch_calls_excuse(&je->calls, entry.address, 8))
		return;
	if (ch_je_has_parent_threads(je)) {
		je->calls.is_seen = true;
		return;
	}
	ch_walk_report_structure(je->walk, entry.record,
	                         "the extent at %#" PRIx64 " %s; its blocks are left out", entry.page,
	                         why);
}

// The bitmap decides, and the count only confirms it.
static bool read_bitmap(struct ch_je *je, struct ch_je_extent *slab)
{
	unsigned words = (slab->blocks + 63) / 64, count = 0;
	slab->bitmap =
	    ch_memory_bytes(je->memory, slab->record + CH_JE_RECORD_BITMAP, (uint64_t)8 * words);
	if (!slab->bitmap)
		return false;
	for (size_t i = 0; i < words; i++)
		count += __builtin_popcountll(ch_load(slab->bitmap + 8 * i, 8));
	if (count == slab->free_blocks ||
	    ch_calls_excuse(&je->calls, slab->record, CH_JE_RECORD_BITMAP + 8 * words))
		return true;
	// A fork waits for the locks, but the first blocks of a new slab are taken without one.
	if (slab->free_blocks == slab->blocks && ch_je_has_parent_threads(je)) {
		je->calls.is_seen = true;
		return true;
	}
	// Freeing flips a bit, so a second free makes the block look live again.
	bool is_twice = slab->free_blocks == count + 2;
	ch_walk_report(
	    je->walk,
	    (struct ch_finding){.kind = is_twice ? CH_DAMAGE_DOUBLE_FREE : CH_DAMAGE_STRUCTURE,
	                        .address = slab->record},
	    "%sthe slab of %" PRIu64 "-byte blocks at %#" PRIx64
	    " counts %u free ones, but its bitmap has %u; its blocks are left out",
	    is_twice ? "a block was freed twice: " : "", je->class_size[slab->class], slab->start,
	    slab->free_blocks, count);
	return je->walk->keeps_doubtful;
}

static void close_extent(struct reader *reader)
{
	struct ch_je *je = reader->je;
	struct ch_je_extent *extent = &reader->open;
	if (extent->blocks && extent->class != reader->head.class) {
		leave_out(reader, reader->head, extent->end, "is of another size class in the page tree");
	} else if (ch_ranges_overlap(je->walk->taken, extent->start, extent->end)) {
		leave_out(reader, reader->head, extent->end, "lies in another allocator's memory");
	} else if (extent->kind == CH_JE_SLAB && !read_bitmap(je, extent)) {
		ch_ranges_add(&je->doubtful, extent->start, extent->end);
		ch_ranges_add(&je->walk->allocator.managed, extent->start, extent->end);
		if (!extent->bitmap)
			ch_walk_report_structure(je->walk, extent->record,
			                         "the slab at %#" PRIx64 " has no bitmap", extent->start);
	} else {
		extent->first_word = reader->mark_words;
		reader->mark_words += (extent->blocks + 63) / 64;
		CH_PUSH(&je->extents, *extent);
	}
	reader->head.record = 0;
}

static void abandon_extent(struct reader *reader, uint64_t limit)
{
	if (reader->head.record)
		leave_out(reader, reader->head, CH_MIN(reader->open.end, limit),
		          "does not end where its record says");
	reader->head.record = 0;
}

static void open_extent(struct reader *reader, struct ch_je_entry entry)
{
	struct ch_je *je = reader->je;
	struct ch_je_base *base = ch_je_base_at(je, entry.record);
	const uint8_t *bytes = ch_memory_bytes(je->memory, entry.record, CH_JE_RECORD_BITMAP);
	if (!bytes || !decode(je, entry.record, bytes, &reader->open) ||
	    reader->open.start != entry.page) {
		// A destroyed arena leaves the entries of its reserve of guarded pages behind.
		if (entry.class != je->format.class_count)
			leave_out(reader, entry, entry.page + je->page, "has no sound record");
		else if (base && reader->unused.count < CH_MOST_FINDINGS)
			CH_PUSH(&reader->unused, entry);
		return;
	}
	if (base)
		base->is_ours = true;
	reader->has_guards |= je->format.is_5_3 && ch_load(bytes, 8) & CH_JE_GUARDED_BIT;
	// The free pages around it are in no extent.
	uint64_t huge_page = entry.page & -(uint64_t)CH_JE_HUGE_PAGE;
	if (je->format.is_5_3 && ch_load(bytes, 8) & CH_JE_HUGE_PAGE_BIT)
		ch_ranges_add(&je->walk->allocator.managed, huge_page, huge_page + CH_JE_HUGE_PAGE);
	reader->head = entry;
}

static void read_entry(void *context, struct ch_je_entry entry)
{
	struct reader *reader = context;
	if (entry.record != reader->head.record || entry.page >= reader->open.end) {
		abandon_extent(reader, entry.page);
		open_extent(reader, entry);
	}
	if (reader->head.record && entry.page + reader->je->page == reader->open.end)
		close_extent(reader);
}

// A tree that has lost entries looks sound, but the records are still there. One that is not in use
// has no size class.
void ch_je_find_orphans(struct ch_je *je, const struct ch_je_base *base)
{
	struct ch_range rest = {base->range.start, base->used_end};
	for (struct ch_run run; ch_memory_next_run(je->memory, &rest, &run);) {
		for (uint64_t at = -run.address % CH_JE_CACHE_LINE; at + CH_JE_CACHE_LINE <= run.size;
		     at += CH_JE_CACHE_LINE) {
			struct ch_je_extent extent;
			uint64_t record = run.address + at;
			if (!(ch_load(run.bytes + at, 8) & CH_JE_COMMITTED_BIT) ||
			    !decode(je, record, run.bytes + at, &extent) || !extent.blocks ||
			    ch_je_extent_at(je, extent.start) || ch_je_base_at(je, extent.start) ||
			    !ch_memory_segment(je->memory, extent.start) ||
			    ch_ranges_overlap(&je->doubtful, extent.start, extent.end) ||
			    ch_calls_excuse(&je->calls, record, CH_JE_RECORD_BYTES) ||
			    ch_je_has_parent_threads(je))
				continue;
			ch_walk_report_structure(je->walk, record,
			                         "the page tree has lost the extent at %#" PRIx64
			                         "; its blocks are left out",
			                         extent.start);
		}
	}
}

void ch_je_read_extents(struct ch_je *je)
{
	compute_classes(je);
	struct reader reader = {.je = je};
	ch_je_visit_tree(je, read_entry, &reader);
	abandon_extent(&reader, UINT64_MAX);
	// A reserve of guarded pages that is replaced leaves stale entries too.
	CH_FOR_EACH (entry, &reader.unused) {
		if (!reader.has_guards)
			leave_out(&reader, *entry, entry->page + je->page, "has no sound record");
	}
	CH_ARRAY_RELEASE(&reader.unused);
	ch_ranges_normalize(&je->doubtful);
	je->marks = ch_alloc(reader.mark_words + 1, sizeof(*je->marks));

	CH_AUTO_MAP our_arenas = {0};
	CH_FOR_EACH (base, je->bases)
		if (base->is_ours)
			ch_map_add(&our_arenas, base->oldest);
	CH_FOR_EACH (base, je->bases) {
		base->is_ours = ch_map_get(&our_arenas, base->oldest).number;
		base->is_claimed |= base->is_ours;
		if (base->is_ours)
			ch_je_find_orphans(je, base);
	}
}

// Unless `cache_oblivious` is off, each large extent has one page more than its block. That only
// matters from 5.3.1, where a large block is any number of pages and need not fill its class.
void ch_je_find_large_pad(struct ch_je *je)
{
	int64_t votes = 0;
	CH_FOR_EACH (extent, &je->extents) {
		if (extent->kind != CH_JE_LARGE || extent->class < je->small_classes)
			continue;
		uint64_t size = extent->end - extent->start;
		if (extent->offset || size > je->class_size[extent->class])
			votes++;
		else if (size - je->page <= je->class_size[extent->class - 1])
			votes--;
	}
	bool is_5_3_1 = je->caches.count && je->caches.items[0].knows_limits;
	je->large_pad = votes > 0 || (!votes && is_5_3_1) ? je->page : 0;
}
