#include "heapwalk/heapwalk.h"

#include "base/parallel.h"
#include "heapwalk/common/unsupported.h"
#include "heapwalk/findings.h"
#include "heapwalk/glibc/glibc.h"
#include "heapwalk/google_tcmalloc/google_tcmalloc.h"
#include "heapwalk/jemalloc/jemalloc.h"
#include "heapwalk/mimalloc/mimalloc.h"
#include "heapwalk/musl/musl.h"
#include "heapwalk/scudo/scudo.h"
#include "heapwalk/tcmalloc/tcmalloc.h"

#include <inttypes.h>
#include <malloc.h>

enum {
	MANY_BLOCKS = 1 << 20
};

// glibc comes last: it searches whatever memory the others leave.
static const struct ch_walker *const walkers[] = {
    &ch_walker_tcmalloc, &ch_walker_google_tcmalloc, &ch_walker_jemalloc,
    &ch_walker_mimalloc, &ch_walker_scudo,           &ch_walker_musl,
    &ch_walker_glibc,
};

// A stretch, and where its blocks go in the merged tables.
struct piece {
	struct ch_stretch stretch;
	struct ch_range extent;
	size_t allocator;
	size_t live_at, free_at;
	struct ch_tally live;
};

struct merge {
	struct ch_heap *heap;
	CH_ARRAY(struct piece) pieces;
};

static void release_stretch(struct ch_stretch *stretch)
{
	ch_blocks_release(&stretch->live);
	ch_blocks_release(&stretch->free);
}

static void widen(struct ch_range *extent, const struct ch_blocks *blocks)
{
	if (!blocks->count)
		return;
	ch_block last = blocks->count - 1;
	extent->start = CH_MIN(extent->start, blocks->address[0]);
	extent->end = CH_MAX(extent->end, blocks->address[last] + ch_blocks_size(blocks, last));
}

static void add_piece(struct merge *merge, struct ch_stretch *stretch, size_t allocator)
{
	struct piece piece = {.stretch = *stretch, .extent = {UINT64_MAX, 0}, .allocator = allocator};
	widen(&piece.extent, &stretch->live);
	widen(&piece.extent, &stretch->free);
	if (piece.extent.start < piece.extent.end)
		CH_PUSH(&merge->pieces, piece);
	else
		release_stretch(stretch);
}

// `rivals` says that the process has some other allocator, walked or not.
static void run_walker(struct merge *merge, const struct ch_walker *walker, struct ch_walk *walk,
                       bool rivals)
{
	struct ch_heap *heap = merge->heap;
	bool found = walker->walk(walk);
	heap->partial |= walk->partial;

	size_t earlier = merge->pieces.count;
	CH_FOR_EACH (stretch, &walk->stretches) {
		if (found)
			add_piece(merge, stretch, heap->allocators.count);
		else
			release_stretch(stretch);
	}
	CH_ARRAY_RELEASE(&walk->stretches);

	// An allocator that is linked in but was never used is the heap only if nothing else is.
	if (!found || (merge->pieces.count == earlier && (rivals || heap->partial))) {
		ch_allocator_release(&walk->allocator);
		return;
	}
	walk->allocator.live = (struct ch_tally){0};
	ch_ranges_normalize(&walk->allocator.managed);
	CH_PUSH(&heap->allocators, walk->allocator);
}

static void run_walkers(struct merge *merge, const struct ch_process *process,
                        const struct ch_heapwalk_options *options)
{
	struct ch_heap *heap = merge->heap;
	heap->partial = ch_warn_of_unsupported_allocators(process, &heap->warnings);
	ch_ranges taken = {0};
	CH_AUTO_SAMPLES unwanted = {0};
	for (size_t i = 0; process->os == CH_OS_LINUX && i < CH_LENGTH(walkers); i++) {
		struct ch_walk walk = {.process = process,
		                       .jobs = options->jobs,
		                       .progress = options->progress,
		                       .keeps_doubtful = options->keeps_doubtful,
		                       .taken = &taken,
		                       .lacks_memory = process->partial,
		                       .allocator.name = walkers[i]->name,
		                       .warnings = &heap->warnings,
		                       .findings = &heap->findings,
		                       .samples = options->samples ? options->samples : &unwanted,
		                       .abort_message = &heap->abort_message,
		                       .arena = &heap->arena};
		run_walker(merge, walkers[i], &walk, heap->allocators.count > 0);
		CH_FOR_EACH (range, &walk.allocator.managed)
			CH_PUSH(&taken, *range);
		ch_ranges_normalize(&taken);
	}
	CH_ARRAY_RELEASE(&taken);
}

static int by_extent(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;
	return a->extent.start != b->extent.start ? CH_COMPARE(a->extent.start, b->extent.start)
	                                          : CH_COMPARE(a->allocator, b->allocator);
}

// Copies the blocks from `*next` on that start before the address.
static void copy_until(const struct ch_blocks *from, size_t *next, uint64_t address,
                       struct ch_blocks *to)
{
	for (; *next < from->count && from->address[*next] < address; ++*next)
		ch_blocks_add(to, from->address[*next], ch_blocks_size(from, *next));
}

// Replaces the piece by its parts between the memory of other allocators.
static void split_piece(struct merge *merge, size_t index, const ch_ranges *others)
{
	struct piece whole = merge->pieces.items[index];
	size_t next_live = 0, next_free = 0;
	for (uint64_t at = whole.extent.start; at < whole.extent.end;) {
		const struct ch_range *other = ch_ranges_after(others, at);
		at = other ? other->end : UINT64_MAX;
		struct ch_stretch part = {0};
		copy_until(&whole.stretch.live, &next_live, at, &part.live);
		copy_until(&whole.stretch.free, &next_free, at, &part.free);
		add_piece(merge, &part, whole.allocator);
	}
	release_stretch(&whole.stretch);
	merge->pieces.items[index] = (struct piece){0};
}

// Allocators that take turns at sbrk or mmap lie in the gaps of each other's stretches.
static void untangle_pieces(struct merge *merge)
{
	__auto_type allocators = &merge->heap->allocators;
	for (size_t own = 0; allocators->count > 1 && own < allocators->count; own++) {
		ch_ranges others = {0};
		CH_FOR_EACH (allocator, allocators) {
			for (size_t i = 0; allocator != &allocators->items[own] && i < allocator->managed.count;
			     i++)
				CH_PUSH(&others, allocator->managed.items[i]);
		}
		ch_ranges_normalize(&others);
		for (size_t i = 0, count = merge->pieces.count; i < count; i++) {
			const struct piece *piece = &merge->pieces.items[i];
			if (piece->allocator == own && piece->extent.end &&
			    ch_ranges_overlap(&others, piece->extent.start, piece->extent.end))
				split_piece(merge, i, &others);
		}
		CH_ARRAY_RELEASE(&others);
	}
}

// Sorts the pieces, drops any that overlaps an earlier one, and counts the blocks of the rest.
static void place_pieces(struct merge *merge, size_t *live_count, size_t *free_count)
{
	CH_SORT(&merge->pieces, by_extent);
	size_t kept = 0;
	uint64_t covered = 0;
	CH_FOR_EACH (piece, &merge->pieces) {
		if (!piece->extent.end)
			continue;
		if (piece->extent.start < covered) {
			ch_warn(&merge->heap->warnings, CH_WARNING_UNREADABLE_HEAP,
			        "two heaps claim the memory at %#" PRIx64 "; one is left out",
			        piece->extent.start);
			merge->heap->partial = true;
			release_stretch(&piece->stretch);
			continue;
		}
		covered = piece->extent.end;
		piece->live_at = *live_count;
		piece->free_at = *free_count;
		*live_count += piece->stretch.live.count;
		*free_count += piece->stretch.free.count;
		merge->pieces.items[kept++] = *piece;
	}
	merge->pieces.count = kept;
}

static void copy_huge_sizes(const struct ch_blocks *from, struct ch_blocks *to)
{
	// The map may still have blocks that were taken out of the table.
	for (size_t i = 0; from->huge_sizes.count && i < from->count; i++) {
		if (from->size[i] == CH_SIZE_IS_HUGE)
			ch_map_at(&to->huge_sizes, from->address[i])->number = ch_blocks_size(from, i);
	}
}

static void copy_columns(const struct ch_blocks *from, struct ch_blocks *to, size_t at)
{
	if (!from->count)
		return;
	memcpy(to->address + at, from->address, from->count * sizeof(*to->address));
	memcpy(to->size + at, from->size, from->count * sizeof(*to->size));
}

static struct ch_tally tally_of(const struct ch_blocks *blocks)
{
	struct ch_tally tally = {blocks->count, 0};
	for (size_t i = 0; i < blocks->count; i++)
		tally.bytes += ch_blocks_size(blocks, i);
	return tally;
}

// A program with one thread has nearly all its blocks in the lowest stretch, which need not move.
static void adopt_first_piece(struct merge *merge, size_t live_count)
{
	struct piece *first = merge->pieces.items;
	if (!merge->pieces.count || first->stretch.live.count <= CH_MAX(live_count / 2, MANY_BLOCKS))
		return;
	first->live = tally_of(&first->stretch.live);
	merge->heap->live = first->stretch.live;
	first->stretch.live = (struct ch_blocks){0};
}

static void move_piece(void *context, size_t index)
{
	struct merge *merge = context;
	struct piece *piece = &merge->pieces.items[index];
	const struct ch_blocks *live = &piece->stretch.live;
	ch_tally_add(&piece->live, tally_of(live));
	copy_columns(live, &merge->heap->live, piece->live_at);
	copy_columns(&piece->stretch.free, &merge->heap->free, piece->free_at);
	release_stretch(&piece->stretch);
}

static struct ch_error *merge_pieces(struct merge *merge, unsigned jobs)
{
	struct ch_heap *heap = merge->heap;
	size_t live_count = 0, free_count = 0;
	untangle_pieces(merge);
	place_pieces(merge, &live_count, &free_count);
	if (live_count > CH_MAX_BLOCKS || free_count > CH_MAX_BLOCKS) {
		CH_FOR_EACH (piece, &merge->pieces)
			release_stretch(&piece->stretch);
		return ch_error_create(CH_ERROR_UNSUPPORTED, "the heap has %zu blocks; the limit is %u",
		                       CH_MAX(live_count, free_count), CH_MAX_BLOCKS);
	}

	adopt_first_piece(merge, live_count);
	ch_blocks_reserve(&heap->live, live_count);
	ch_blocks_reserve(&heap->free, free_count);
	heap->live.count = live_count;
	heap->free.count = free_count;
	CH_FOR_EACH (piece, &merge->pieces) {
		copy_huge_sizes(&piece->stretch.live, &heap->live);
		copy_huge_sizes(&piece->stretch.free, &heap->free);
	}
	ch_parallel_for(jobs, merge->pieces.count, move_piece, merge);
	CH_FOR_EACH (piece, &merge->pieces)
		ch_tally_add(&heap->allocators.items[piece->allocator].live, piece->live);
	return NULL;
}

struct ch_error *ch_heapwalk(const struct ch_process *process,
                             const struct ch_heapwalk_options *options, struct ch_heap **ret)
{
	CH_AUTO(ch_heap) *heap = CH_NEW(struct ch_heap);
	struct merge merge = {.heap = heap};
	run_walkers(&merge, process, options);
	ch_findings_settle(heap);
	if (heap->abort_message)
		ch_warn(&heap->warnings, CH_WARNING_CORRUPT_HEAP, "glibc aborted: %s", heap->abort_message);
	struct ch_error *err = merge_pieces(&merge, options->jobs);
	CH_ARRAY_RELEASE(&merge.pieces);
	// The later stages need a few large columns, and could not use what the stretches took.
	if (heap->live.count > MANY_BLOCKS)
		malloc_trim(0);
	if (err)
		return err;

	if (!heap->allocators.count) {
		heap->partial = true;
		if (process->has_only_stacks)
			ch_warn(&heap->warnings, CH_WARNING_NO_HEAP,
			        "no heap captured: the dump holds little more than the threads' stacks");
		else if (!ch_warnings_have(&heap->warnings, CH_WARNING_UNSUPPORTED_ALLOCATOR))
			ch_warn(&heap->warnings, CH_WARNING_NO_HEAP,
			        "no heap captured: the dump holds none of an allocator that coreheap knows");
	}
	*ret = CH_MOVE(heap);
	return NULL;
}
