// The stages, in order: find the arenas; find and walk their regions; find mmapped chunks in the
// memory that is left; then take the chunks on fastbins and in tcaches out of the allocated ones.
#include "heapwalk/glibc/glibc.h"

#include "base/parallel.h"
#include "heapwalk/glibc/arenas.h"
#include "heapwalk/glibc/chunks.h"
#include "heapwalk/glibc/damage.h"
#include "heapwalk/glibc/mapped.h"
#include "heapwalk/glibc/regions.h"
#include "heapwalk/glibc/runs.h"
#include "heapwalk/glibc/tcache.h"

#include <inttypes.h>

enum {
	LEAST_PAGE = 4096,
	MOST_PAGE = 64 << 10,
	USUAL_ALIGNMENT = 16,
	MOST_UNFINISHED = 8, // notes; one call touches three chunks and their neighbours on the bins
};

static struct ch_glibc_layout first_layout(const struct ch_process *process)
{
	unsigned word = process->cpu->word_size;
	uint64_t page = process->page_size;
	if (page < LEAST_PAGE || page > MOST_PAGE || page & (page - 1))
		page = LEAST_PAGE;
	return (struct ch_glibc_layout){.word = word,
	                                .header = 2 * word,
	                                .alignment = USUAL_ALIGNMENT,
	                                .min_chunk = 4 * word,
	                                .page = page};
}

// 32-bit builds align chunks to 8 or to 16 bytes. With 16, no size lies where 8 puts the first.
static void find_alignment(struct ch_glibc *glibc)
{
	struct ch_glibc_layout *layout = &glibc->layout;
	CH_FOR_EACH (arena, &glibc->arenas) {
		uint64_t base = arena->params.sbrk_base;
		if (layout->header < USUAL_ALIGNMENT &&
		    ((arena->top && arena->top % USUAL_ALIGNMENT == 0) ||
		     (base % USUAL_ALIGNMENT == 0 && ch_glibc_word(glibc, base + layout->word))))
			layout->alignment = layout->header;
	}
}

static int by_start(const void *left, const void *right)
{
	const struct ch_glibc_region *a = left, *b = right;
	return a->extent.start != b->extent.start ? CH_COMPARE(a->extent.start, b->extent.start)
	                                          : CH_COMPARE(a->extent.end, b->extent.end);
}

static void release_region(struct ch_glibc_region *region)
{
	ch_blocks_release(&region->blocks.live);
	ch_blocks_release(&region->blocks.free);
	CH_ARRAY_RELEASE(&region->foreign);
	CH_ARRAY_RELEASE(&region->notes);
	CH_ARRAY_RELEASE(&region->doubtful);
	CH_ARRAY_RELEASE(&region->runs);
	free(region->use);
	free(region->slices);
}

static void sort_regions(struct ch_glibc *glibc)
{
	CH_SORT(&glibc->regions, by_start);
	size_t kept = 0;
	CH_FOR_EACH (region, &glibc->regions) {
		if (kept && region->extent.start < glibc->regions.items[kept - 1].extent.end) {
			ch_glibc_report(glibc, NULL, CH_GLIBC_DAMAGED, region->extent.start, "the heap");
			release_region(region);
		} else {
			glibc->regions.items[kept++] = *region;
		}
	}
	glibc->regions.count = kept;
}

static void walk_region(void *context, size_t index)
{
	const struct ch_glibc *glibc = context;
	struct ch_glibc_region *region = &glibc->regions.items[index];
	if (region->arena && !region->use)
		ch_glibc_walk_region(glibc, region);
}

// A call that splits or merges chunks sets their flags and links one by one. None of the program's
// blocks is missing meanwhile, and the busy arena has a warning of its own.
static bool is_unfinished_call(const struct ch_glibc_region *region,
                               const struct ch_glibc_note *note)
{
	return note->keeps_bounds && region->notes.count <= MOST_UNFINISHED && region->arena->busy &&
	       region->arena->may_be_changing;
}

// Walks and claims the regions that were added since the last call.
static void take_new_regions(struct ch_glibc *glibc)
{
	sort_regions(glibc);
	ch_walk_in_parallel(glibc->walk, glibc->regions.count, walk_region, glibc);
	CH_FOR_EACH (region, &glibc->regions) {
		if (region->use)
			continue;
		region->use = ch_alloc(region->blocks.live.count, sizeof(*region->use));
		CH_FOR_EACH (note, &region->notes) {
			if (!is_unfinished_call(region, note))
				ch_glibc_report_finding(glibc, region->arena, note->fault, note->finding);
		}
		struct ch_range rest = region->extent, own;
		while (ch_ranges_next_gap(&region->foreign, &rest, &own)) {
			ch_glibc_claim(glibc, own.start, own.end);
			region->overhead += own.end - own.start;
		}
	}
	ch_ranges_normalize(&glibc->claimed);
	glibc->has_gaps = glibc->walk->partial;
}

// Leaves the live blocks in `live`, and returns the cached ones.
static struct ch_blocks separate_uses(struct ch_glibc_region *region, bool keeps_doubtful)
{
	struct ch_blocks *live = &region->blocks.live, cached = {0};
	if (!region->has_other_uses)
		return cached;
	size_t kept = 0;
	for (size_t i = 0; i < live->count; i++) {
		if (region->use[i] == CH_GLIBC_LIVE ||
		    (keeps_doubtful && region->use[i] == CH_GLIBC_IN_DOUBT)) {
			live->address[kept] = live->address[i];
			live->size[kept++] = live->size[i];
		} else if (region->use[i] == CH_GLIBC_CACHED) {
			ch_blocks_add(&cached, live->address[i], ch_blocks_size(live, i));
		}
	}
	live->count = kept;
	return cached;
}

static void merge_into(struct ch_blocks *binned, const struct ch_blocks *cached)
{
	struct ch_blocks merged = {0};
	for (size_t i = 0, next = 0; i < cached->count || next < binned->count;) {
		bool is_binned = i == cached->count ||
		                 (next < binned->count && binned->address[next] < cached->address[i]);
		const struct ch_blocks *from = is_binned ? binned : cached;
		size_t block = is_binned ? next++ : i++;
		ch_blocks_add(&merged, from->address[block], ch_blocks_size(from, block));
	}
	ch_blocks_release(binned);
	*binned = merged;
}

// A block that the program gave to another allocator is reported as that allocator's heap.
static void set_aside_lent_blocks(const struct ch_glibc *glibc, struct ch_glibc_region *region)
{
	const struct ch_blocks *live = &region->blocks.live;
	for (const struct ch_range *other = ch_ranges_after(glibc->walk->taken, region->extent.start);
	     other && other->end <= region->extent.end;
	     other = ch_ranges_after(glibc->walk->taken, other->end)) {
		ch_block block = ch_blocks_search(live, other->start);
		if (block == CH_NO_BLOCK || block != ch_blocks_search(live, other->end - 1) ||
		    region->use[block] == CH_GLIBC_CACHED)
			continue;
		ch_glibc_set_use((struct ch_glibc_block){region, block}, CH_GLIBC_OWN);
		region->overhead -= other->end - other->start;
	}
}

static void finish_region(void *context, size_t index)
{
	const struct ch_glibc *glibc = context;
	struct ch_glibc_region *region = &glibc->regions.items[index];
	CH_FOR_EACH (block, &region->doubtful) {
		if (region->use[*block] == CH_GLIBC_LIVE)
			ch_glibc_set_use((struct ch_glibc_block){region, *block}, CH_GLIBC_IN_DOUBT);
	}
	set_aside_lent_blocks(glibc, region);
	struct ch_blocks cached = separate_uses(region, glibc->walk->keeps_doubtful);
	ch_glibc_tally_region(glibc, region, &cached);
	if (cached.count)
		merge_into(&region->blocks.free, &cached);
	ch_blocks_release(&cached);
	CH_FOR_EACH (run, &region->runs)
		region->overhead -= run->live.bytes + run->cached.bytes + run->free.bytes;
	// Bytes that could not be walked are not known to be overhead.
	if (region->notes.count)
		region->overhead = CH_MIN(region->overhead, region->blocks.live.count * glibc->layout.word);
}

static void describe_rounding(const struct ch_glibc *glibc, struct ch_allocator *allocator)
{
	const struct ch_glibc_layout *layout = &glibc->layout;
	uint64_t least = layout->min_chunk - layout->word, least_mapped = 0;
	CH_FOR_EACH (region, &glibc->regions) {
		if (region->arena || !region->blocks.live.count)
			continue;
		uint64_t size = CH_MAX(ch_blocks_size(&region->blocks.live, 0), least + 2);
		least_mapped = least_mapped ? CH_MIN(least_mapped, size) : size;
	}
	CH_PUSH(&allocator->rounding, (struct ch_rounding){least, least});
	// Any block as large as the smallest mmapped one may be rounded to pages.
	CH_PUSH(&allocator->rounding, (struct ch_rounding){least_mapped ? least_mapped - 1 : UINT64_MAX,
	                                                   layout->alignment - 1});
	uint64_t page = CH_MAX(layout->page, glibc->arenas.items[0].params.huge_page);
	if (least_mapped)
		CH_PUSH(&allocator->rounding,
		        (struct ch_rounding){UINT64_MAX, page + 2 * layout->min_chunk});
	// A remainder too small to be a chunk is not split off; memalign keeps even one that size.
	allocator->rare_slack = layout->min_chunk;
}

static void hand_over(struct ch_glibc *glibc)
{
	struct ch_allocator *allocator = &glibc->walk->allocator;
	ch_parallel_for(glibc->walk->jobs, glibc->regions.count, finish_region, glibc);
	describe_rounding(glibc, allocator);
	allocator->forgets_returned = true; // malloc_trim leaves no mark
	allocator->header_size = glibc->layout.header;
	for (uint32_t i = 0; i < glibc->arenas.count; i++)
		CH_PUSH(&allocator->arenas, (struct ch_heap_arena){glibc->arenas.items[i].address, i});
	CH_FOR_EACH (region, &glibc->regions) {
		CH_FOR_EACH (run, &region->runs) {
			ch_tally_add(&allocator->cached, run->cached);
			ch_tally_add(&allocator->free, run->free);
			CH_PUSH(&allocator->runs, *run);
		}
		allocator->overhead += region->overhead;
		CH_PUSH(&glibc->walk->stretches, region->blocks);
		region->blocks = (struct ch_stretch){0};
	}
}

static void warn_of_arenas(struct ch_glibc *glibc)
{
	CH_FOR_EACH (arena, &glibc->arenas) {
		if (arena->is_main && !arena->params.extent.end)
			ch_walk_warn_unreadable(glibc->walk,
			                        "%s cannot be found in the dump; blocks may be missing",
			                        arena->address ? "malloc_par" : "the main arena");
		if (arena->busy)
			ch_warn(glibc->walk->warnings, CH_WARNING_HEAP_IN_FLUX,
			        "glibc: a thread was inside malloc or free in the arena at %#" PRIx64
			        "; the blocks of that call may be misjudged",
			        arena->address);
	}
}

static bool walk_glibc(struct ch_walk *walk)
{
	struct ch_glibc glibc = {.walk = walk,
	                         .process = walk->process,
	                         .memory = &walk->process->memory,
	                         .layout = first_layout(walk->process)};
	CH_FOR_EACH (range, walk->taken)
		CH_PUSH(&glibc.claimed, *range);
	ch_glibc_find_arenas(&glibc);
	ch_glibc_find_crash(&glibc);
	find_alignment(&glibc);
	ch_glibc_find_stated_regions(&glibc);
	take_new_regions(&glibc);
	ch_glibc_search_for_regions(&glibc);
	take_new_regions(&glibc);

	bool found = glibc.regions.count || glibc.layout.top;
	if (found) {
		warn_of_arenas(&glibc);
		ch_glibc_find_mapped_chunks(&glibc);
		take_new_regions(&glibc);
		// These fields are younger than safe-linking, and no damaged list can mislead about them.
		glibc.safe_linking = glibc.arenas.items[0].params.has_huge_page_fields;
		ch_glibc_read_fastbins(&glibc);
		ch_glibc_read_tcaches(&glibc);
		ch_glibc_read_detached_fastbins(&glibc);
		if (walk->partial)
			ch_glibc_sweep_for_strays(&glibc);
		hand_over(&glibc);
	}

	CH_FOR_EACH (region, &glibc.regions)
		release_region(region);
	CH_ARRAY_RELEASE(&glibc.regions);
	CH_ARRAY_RELEASE(&glibc.arenas);
	CH_ARRAY_RELEASE(&glibc.claimed);
	ch_map_release(&glibc.tcaches);
	return found;
}

const struct ch_walker ch_walker_glibc = {
    .name = "glibc",
    .walk = walk_glibc,
};
