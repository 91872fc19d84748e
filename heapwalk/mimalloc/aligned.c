// To align a block, mimalloc takes a larger slot and returns an address inside it. It keeps no
// record of that address, only a flag on the page. So the program's own pointers must tell.
//
// A block in a flagged page is taken to start inside its slot when both of these hold:
//  - The slot's first word is as malloc left it, which it is if the program never had it.
//  - The best pointer into the slot is at its start rounded up to a power of two. Pointers are
//    ranked by how seldom their kind is stale, and within a rank the lowest is best.
#include "base/parallel.h"
#include "heapwalk/mimalloc/state.h"

#include <stdatomic.h>

enum rank {
	SAME_PAGE = 1, // where the links of earlier free lists linger
	ELSEWHERE,     // stacks, registers and other mappings
	LIVE_BLOCK,
	VARIABLE,
};

enum {
	FILTER_SLICES = 1 << 16,
	RANK_SHIFT = 56,
};

static const uint64_t OFFSET_MASK = ((uint64_t)1 << RANK_SHIFT) - 1;
static const uint64_t DEBUG_FILL = 0xd0d0d0d0d0d0d0d0;

struct poll {
	const struct ch_mi *mi;
	uint8_t filter[FILTER_SLICES]; // by slice, wrapping round: a flagged page may lie there
	// By page, for those that are flagged, and then by slot: a rank above an inverted offset.
	_Atomic uint64_t **votes;
	ch_ranges outside; // memory that is not mimalloc's
};

static uint64_t round_up(uint64_t address, uint64_t alignment)
{
	return (address + alignment - 1) & -alignment;
}

static void vote(const struct poll *poll, uint64_t from, uint64_t value, enum rank rank)
{
	const struct ch_mi_page *page = ch_mi_page_at(poll->mi, value);
	_Atomic uint64_t *votes = page ? poll->votes[page - poll->mi->pages.items] : NULL;
	if (!votes || value - page->start >= page->capacity * page->slot_size)
		return;
	uint64_t slot = (value - page->start) / page->slot_size;
	uint64_t start = page->start + slot * page->slot_size, alignment = value & -value;
	// The flag of a page with one slot speaks of that slot.
	if (value == start ? page->reserved == 1 : round_up(start, alignment) != value)
		return;
	if (ch_range_contains(page->extent, from)) {
		if (from - start < page->slot_size ||
		    (value == start && (from - page->start) % page->slot_size == 0))
			return;
		rank = SAME_PAGE;
	}
	uint64_t ballot = (uint64_t)rank << RANK_SHIFT | (~(value - start) & OFFSET_MASK);
	for (uint64_t best = votes[slot];
	     best < ballot && !atomic_compare_exchange_weak(&votes[slot], &best, ballot);)
		;
}

static void scan(const struct poll *poll, struct ch_range rest, enum rank rank)
{
	for (struct ch_run run; ch_memory_next_run(poll->mi->memory, &rest, &run);) {
		for (uint64_t at = -run.address % 8; at + 8 <= run.size; at += 8) {
			uint64_t value = ch_load(run.bytes + at, 8);
			if (poll->filter[value / CH_MI_SLICE % FILTER_SLICES] && value >= CH_MI_LEAST_SEGMENT)
				vote(poll, run.address + at, value, rank);
		}
	}
}

// The first tasks are the segments, and the others what lies outside them.
static void run_task(void *context, size_t index)
{
	const struct poll *poll = context;
	const struct ch_mi *mi = poll->mi;
	if (index >= mi->segments.count) {
		scan(poll, poll->outside.items[index - mi->segments.count], ELSEWHERE);
		return;
	}
	const struct ch_blocks *live = &mi->segments.items[index].stretch.live;
	struct ch_range adjacent = {0};
	for (size_t i = 0; i < live->count; i++) {
		if (live->address[i] != adjacent.end) {
			scan(poll, adjacent, LIVE_BLOCK);
			adjacent.start = live->address[i];
		}
		adjacent.end = live->address[i] + ch_blocks_size(live, i);
	}
	scan(poll, adjacent, LIVE_BLOCK);
}

// Below a stack pointer lie malloc's own dead frames, with the start of the slot.
static void find_outside(struct poll *poll)
{
	const struct ch_process *process = poll->mi->walk->process;
	ch_ranges skipped = {0};
	CH_FOR_EACH (range, &poll->mi->walk->allocator.managed)
		CH_PUSH(&skipped, *range);
	CH_FOR_EACH (thread, &process->threads) {
		uint64_t pointer = thread->registers[process->cpu->stack_pointer];
		const struct ch_segment *stack = ch_memory_segment(&process->memory, pointer);
		if (stack)
			ch_ranges_add(&skipped, stack->start, pointer);
	}
	ch_ranges_normalize(&skipped);
	CH_FOR_EACH (mapping, &process->memory.segments) {
		struct ch_range rest = {mapping->start, mapping->start + mapping->present}, gap;
		while (mapping->access & CH_WRITE && ch_ranges_next_gap(&skipped, &rest, &gap))
			CH_PUSH(&poll->outside, gap);
	}
	CH_ARRAY_RELEASE(&skipped);
}

static void collect_votes(struct poll *poll)
{
	const struct ch_mi *mi = poll->mi;
	const struct ch_process *process = mi->walk->process;
	find_outside(poll);
	ch_parallel_for(mi->walk->jobs, mi->segments.count + poll->outside.count, run_task, poll);
	CH_FOR_EACH (module, &process->modules)
		CH_FOR_EACH (range, &module->data)
			if (!ch_ranges_contain(&mi->code, range->start))
				scan(poll, *range, VARIABLE);
	CH_FOR_EACH (thread, &process->threads)
		for (unsigned i = 0; i < process->cpu->register_count; i++)
			vote(poll, 0, thread->registers[i], ELSEWHERE);
	CH_ARRAY_RELEASE(&poll->outside);
}

// malloc leaves the link of the free list, or zero, or the fill of a debug build.
static bool is_untouched(const struct ch_mi *mi, const struct ch_mi_page *page, uint64_t start)
{
	uint64_t word = ch_mi_word(mi, start);
	if (page->reserved == 1 || !word || word == DEBUG_FILL)
		return true;
	if (mi->builds.items[page->build].is_encoded)
		word = ch_mi_decode(word, page->keys, page->record);
	uint32_t slot;
	return !word || ch_mi_slot(page, word, page->capacity, &slot);
}

// Returns the bytes that were skipped, and counts the blocks that nothing tells of.
static uint64_t place_blocks(const struct poll *poll, const struct ch_mi_page *page,
                             struct ch_blocks *live, uint64_t *untold)
{
	uint64_t skipped = 0;
	for (uint32_t slot = 0; slot < page->capacity; slot++) {
		uint64_t start = page->start + slot * page->slot_size;
		ch_block block = ch_blocks_search(live, start);
		if (block == CH_NO_BLOCK || !is_untouched(poll->mi, page, start))
			continue;
		uint64_t best = poll->votes[page - poll->mi->pages.items][slot];
		uint64_t offset = ~best & OFFSET_MASK, size = ch_blocks_size(live, block);
		*untold += !best;
		if (!offset || offset >= size)
			continue;
		ch_blocks_set(live, block, live->address[block] + offset, size - offset);
		skipped += offset;
	}
	return skipped;
}

static void place_all(struct ch_mi *mi, const struct poll *poll)
{
	uint64_t untold = 0;
	CH_FOR_EACH (run, &mi->walk->allocator.runs) {
		const struct ch_mi_page *page = ch_mi_page_at(mi, run->extent.start);
		if (!page || !poll->votes[page - mi->pages.items])
			continue;
		size_t segment = ch_mi_segment_at(mi, page->start) - mi->segments.items;
		uint64_t skipped =
		    place_blocks(poll, page, &mi->segments.items[segment].stretch.live, &untold);
		run->live.bytes -= skipped;
		mi->walk->allocator.overhead += skipped;
	}
	if (untold)
		ch_warn(mi->walk->warnings, CH_WARNING_INEXACT_ADDRESS,
		        "mimalloc: no pointer tells where %" PRIu64 " of the blocks that may be aligned "
		        "begin; each is listed from the start of its slot",
		        untold);
}

void ch_mi_place_aligned_blocks(struct ch_mi *mi)
{
	CH_AUTO_FREE struct poll *poll = CH_NEW(struct poll);
	poll->mi = mi;
	poll->votes = (_Atomic uint64_t **)ch_alloc(mi->pages.count + 1, sizeof(*poll->votes));
	bool is_needed = false;
	CH_FOR_EACH (page, &mi->pages) {
		if (!page->has_aligned || page->is_unreadable || !page->capacity)
			continue;
		is_needed = true;
		poll->votes[page - mi->pages.items] = ch_alloc(page->capacity, sizeof(**poll->votes));
		uint64_t slices = (page->extent.end - page->extent.start + CH_MI_SLICE - 1) / CH_MI_SLICE;
		for (uint64_t i = 0; i < CH_MIN(slices, FILTER_SLICES); i++)
			poll->filter[(page->extent.start / CH_MI_SLICE + i) % FILTER_SLICES] = 1;
	}
	if (is_needed) {
		collect_votes(poll);
		place_all(mi, poll);
	}
	for (size_t i = 0; i < mi->pages.count; i++)
		free((void *)poll->votes[i]);
	free((void *)poll->votes);
}
