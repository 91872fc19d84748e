// Turns pages into blocks. A slot below the page's capacity is live unless a list holds it, and
// the page's own count must agree. Each segment is an independent task.
#include "heapwalk/mimalloc/state.h"

enum {
	LEAST_HEAP = 3056, // the sizes of the slots that a heap made by mi_heap_new may lie in
	MOST_HEAP = 3584,
	LEAST_OWN_BLOCK = 144, // in mimalloc 3
};

enum fault_kind {
	NO_FAULT,
	STRAY_LINK,
	REPEAT,
	MISCOUNT,
	CANARY,
};

struct fault {
	enum fault_kind kind;
	const struct ch_mi_page *page;
	uint64_t slot; // the address of the one concerned, or 0
	uint64_t found;
};

struct task {
	struct ch_stretch stretch;
	ch_heap_runs runs;
	CH_ARRAY(struct fault) faults;
	uint64_t overhead;
	bool has_excused;
};

struct listing {
	const struct ch_mi *mi;
	struct task *tasks;
};

static bool is_held(const struct ch_mi *mi, const struct ch_mi_page *page)
{
	return ch_calls_may_hold(&mi->calls, page->record, mi->builds.items[page->build].page->size);
}

static struct fault follow_list(const struct ch_mi *mi, const struct ch_mi_page *page,
                                uint64_t block, uint32_t *count)
{
	const uint8_t *bytes =
	    block ? ch_memory_bytes(mi->memory, page->start, page->capacity * page->slot_size) : NULL;
	bool is_encoded = mi->builds.items[page->build].is_encoded;
	struct fault fault = {STRAY_LINK, page, 0, block};
	for (uint32_t slot; block; ++*count) {
		if (!ch_mi_slot(page, block, page->capacity, &slot))
			return fault;
		if (!ch_mi_mark(mi, page, slot))
			return (struct fault){REPEAT, page, block, 0};
		fault.slot = block;
		fault.found = bytes ? ch_load(bytes + (block - page->start), 8) : ch_mi_word(mi, block);
		block = is_encoded ? ch_mi_decode(fault.found, page->keys, page->record) : fault.found;
	}
	return (struct fault){.kind = NO_FAULT};
}

// Marks the page's lists. False if its free blocks cannot be told from live ones.
static bool mark_lists(const struct ch_mi *mi, const struct ch_mi_page *page, struct task *task,
                       uint32_t *cached)
{
	uint32_t counts[CH_MI_LIST_COUNT] = {0};
	struct fault first = {.kind = NO_FAULT};
	for (unsigned list = 0; list < CH_MI_LIST_COUNT; list++) {
		struct fault fault = follow_list(mi, page, page->lists[list], &counts[list]);
		if (!first.kind)
			first = fault;
	}
	*cached = counts[CH_MI_THREAD_FREE] + page->delayed;
	uint64_t listed = counts[CH_MI_FREE] + counts[CH_MI_LOCAL_FREE], total = listed + page->used;
	if (!first.kind && total == page->capacity)
		return true;
	// A fork leaves the pages of other threads as they were, with no thread to show for it.
	if (is_held(mi, page) || (!first.kind && total + 1 - page->capacity <= 2)) {
		task->has_excused = true;
		return true;
	}
	CH_PUSH(&task->faults, first.kind ? first : (struct fault){MISCOUNT, page, 0, listed});
	return mi->walk->keeps_doubtful;
}

// A padded build records what was asked for, and lets the program use no more.
static uint64_t padded_size(const struct ch_mi *mi, const struct ch_mi_page *page, uint64_t block,
                            struct task *task)
{
	uint64_t room = page->slot_size - CH_MI_PADDING, padding;
	if (!ch_memory_word(mi->memory, block + room, &padding))
		return room;
	uint64_t mixed = block ^ page->keys[1], turn = page->keys[0];
	uint32_t canary = (mixed << turn % 64 | mixed >> -turn % 64) + turn;
	// Later releases clear the canary's low byte, so that a string ends there.
	if (((uint32_t)padding == canary || (uint32_t)padding == (canary & ~0xffU)) &&
	    padding >> 32 <= room)
		return CH_MAX(room - (padding >> 32), 1);
	if (is_held(mi, page) || ch_calls_may_hold(&mi->calls, block, 1))
		task->has_excused = true;
	else
		CH_PUSH(&task->faults, (struct fault){CANARY, page, block, padding});
	return CH_MAX(room, 1);
}

static bool is_own_block(const struct ch_mi *mi, const struct ch_mi_page *page, uint64_t address)
{
	struct ch_mi_heap_layout layout;
	if (mi->builds.items[page->build].segment)
		return ch_mi_is_heap(mi, address, &layout);
	return ch_mi3_is_own_block(mi, address, ch_mi_word(mi, address), page->slot_size);
}

static void list_page(const struct ch_mi *mi, const struct ch_mi_page *page, struct task *task)
{
	uint32_t cached;
	if (page->is_unreadable || !mark_lists(mi, page, task, &cached))
		return;
	uint64_t size = page->slot_size, address = page->start, unused = 0;
	struct ch_heap_run run = {.extent = page->extent,
	                          .kind = page->reserved > 1 ? CH_RUN_SLAB : CH_RUN_LARGE,
	                          .arena = page->arena,
	                          .record = page->record,
	                          .size = page->reserved > 1 ? size : 0,
	                          .cached = {cached, cached * size}};
	const uint64_t *bits = &mi->unused[page->first_bit / 64];
	bool is_padded = mi->builds.items[page->build].is_padded;
	bool may_be_own = mi->builds.items[page->build].segment
	                      ? size >= LEAST_HEAP && size <= MOST_HEAP
	                      : size >= LEAST_OWN_BLOCK;
	for (uint32_t i = 0; i < page->capacity; i++, address += size) {
		if (bits[i / 64] >> i % 64 & 1) {
			ch_blocks_add(&task->stretch.free, address, size);
			unused++;
		} else if (!may_be_own || !is_own_block(mi, page, address)) {
			uint64_t usable = is_padded ? padded_size(mi, page, address, task) : size;
			ch_blocks_add(&task->stretch.live, address, usable);
			ch_tally_add(&run.live, (struct ch_tally){1, usable});
		}
	}
	run.free = (struct ch_tally){unused - cached, (unused - cached) * size};
	struct ch_range uncut = {address, page->start + page->reserved * size};
	if (uncut.start < uncut.end) {
		ch_blocks_add(&task->stretch.free, uncut.start, uncut.end - uncut.start);
		ch_tally_add(&run.free, (struct ch_tally){1, uncut.end - uncut.start});
		run.returned = ch_mi_untouched(mi, uncut);
	}
	task->overhead +=
	    page->extent.end - page->extent.start - run.live.bytes - run.cached.bytes - run.free.bytes;
	CH_PUSH(&task->runs, run);
}

// A slice that is not committed has been given back, whatever the dump holds of it.
static uint64_t returned_bytes(const struct ch_mi *mi, const struct ch_mi_segment *segment,
                               struct ch_range span)
{
	const struct ch_mi_segment_layout *layout = mi->builds.items[segment->build].segment;
	if (span.end - segment->extent.start > layout->size)
		return ch_mi_untouched(mi, span);
	uint64_t bytes = 0, mask = segment->extent.start + layout->commit_mask;
	for (uint64_t at = span.start; at < span.end; at += CH_MI_SLICE) {
		uint64_t bit = (at - segment->extent.start) / (layout->size / layout->commit_bits);
		bool is_committed = ch_mi_load(mi, mask + bit / 8, 1) >> bit % 8 & 1;
		bytes += is_committed ? ch_mi_untouched(mi, (struct ch_range){at, at + CH_MI_SLICE})
		                      : CH_MI_SLICE;
	}
	return bytes;
}

static void list_span(const struct ch_mi *mi, const struct ch_mi_segment *segment,
                      struct ch_range span, struct task *task)
{
	if (span.start == span.end || segment->is_damaged)
		return;
	ch_blocks_add(&task->stretch.free, span.start, span.end - span.start);
	CH_PUSH(&task->runs, (struct ch_heap_run){.extent = span,
	                                          .kind = CH_RUN_SPARE,
	                                          .arena = mi->pages.items[segment->first_page].arena,
	                                          .free = {1, span.end - span.start},
	                                          .returned = returned_bytes(mi, segment, span)});
}

static void list_segment(void *context, size_t index)
{
	struct listing *listing = context;
	const struct ch_mi *mi = listing->mi;
	const struct ch_mi_segment *segment = &mi->segments.items[index];
	struct task task = {.overhead = segment->header_size};
	size_t most_live = 0;
	for (size_t i = segment->first_page; i < segment->end_page; i++) {
		const struct ch_mi_page *page = &mi->pages.items[i];
		most_live += page->is_unreadable ? 0 : CH_MIN(page->used, page->capacity);
	}
	ch_blocks_reserve(&task.stretch.live, most_live);
	uint64_t covered = segment->extent.start + segment->header_size;
	for (size_t i = segment->first_page; i < segment->end_page; i++) {
		const struct ch_mi_page *page = &mi->pages.items[i];
		list_span(mi, segment, (struct ch_range){covered, page->extent.start}, &task);
		list_page(mi, page, &task);
		covered = page->extent.end;
	}
	list_span(mi, segment, (struct ch_range){covered, segment->extent.end}, &task);
	listing->tasks[index] = task;
}

static void report(struct ch_mi *mi, const struct fault *fault)
{
	static const char loss[] = "that page's blocks cannot be told from free ones";
	const struct ch_mi_page *page = fault->page;
	struct ch_finding finding = {.address = fault->slot,
	                             .found = fault->found,
	                             .block = {fault->slot, fault->slot + page->slot_size},
	                             .is_free = fault->kind != CANARY};
	if (fault->kind == MISCOUNT) {
		ch_walk_report_structure(mi->walk, page->record,
		                         "of the %" PRIu32 " blocks in the page at %#" PRIx64 ", %" PRIu32
		                         " are used but %" PRIu64 " are free; %s",
		                         page->capacity, page->extent.start, page->used, fault->found,
		                         loss);
	} else if (!fault->slot || !ch_memory_bytes(mi->memory, fault->slot, 8)) {
		ch_walk_report_structure(
		    mi->walk, fault->slot ? fault->slot : page->record,
		    "a free list of the page at %#" PRIx64 " leads to %#" PRIx64 "; %s", page->extent.start,
		    fault->slot ? fault->slot : fault->found, loss);
	} else if (fault->kind == REPEAT) {
		finding.kind = CH_DAMAGE_DOUBLE_FREE;
		ch_walk_report(
		    mi->walk, finding,
		    "a block was freed twice: the lists of its page come to it a second time; %s", loss);
	} else if (fault->kind == STRAY_LINK && !mi->builds.items[page->build].segment &&
	           fault->found % 16 == 0 && ch_range_contains(page->extent, fault->found)) {
		ch_walk_report_structure(mi->walk, fault->slot,
		                         "a free list leads into the middle of a block, at %#" PRIx64
		                         ", as when mimalloc 3.0.1 forgets that a block was aligned; %s",
		                         fault->found, loss);
	} else if (fault->kind == STRAY_LINK) {
		finding.kind = CH_DAMAGE_LINK;
		finding.expected = "a link to a free block of its page, or the end of the list";
		ch_walk_report(mi->walk, finding, "the link of a free block is overwritten; %s", loss);
	} else {
		finding.kind = CH_DAMAGE_HEADER;
		finding.address = finding.block.end - CH_MI_PADDING;
		finding.expected = "the canary and the length of the block's padding";
		ch_walk_report(mi->walk, finding, "the padding at the end of a block is overwritten");
	}
}

void ch_mi_list_blocks(struct ch_mi *mi)
{
	CH_AUTO_FREE struct task *tasks = ch_alloc(mi->segments.count + 1, sizeof(*tasks));
	struct listing listing = {mi, tasks};
	ch_walk_in_parallel(mi->walk, mi->segments.count, list_segment, &listing);
	for (size_t i = 0; i < mi->segments.count; i++) {
		struct task *task = &tasks[i];
		mi->segments.items[i].stretch = task->stretch;
		mi->calls.is_seen |= task->has_excused;
		mi->walk->allocator.overhead += task->overhead;
		CH_FOR_EACH (run, &task->runs)
			CH_PUSH(&mi->walk->allocator.runs, *run);
		CH_FOR_EACH (fault, &task->faults)
			report(mi, fault);
		CH_ARRAY_RELEASE(&task->runs);
		CH_ARRAY_RELEASE(&task->faults);
	}
}
