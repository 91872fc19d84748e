// mimalloc keeps no header beside a block. A record describes each page, which is an array of slots
// of one size; a slot is live unless a list of its page or of a heap holds it. mimalloc 2 keeps the
// records in the headers of segments, and mimalloc 3 (v3/) reaches them through a page map.
#include "heapwalk/mimalloc/mimalloc.h"

#include "heapwalk/mimalloc/state.h"

// Retired segments and the rest of each arena still hold what the program once wrote there.
static void list_spare_memory(struct ch_mi *mi)
{
	struct ch_allocator *allocator = &mi->walk->allocator;
	ch_ranges occupied = {0};
	CH_FOR_EACH (range, mi->walk->taken)
		CH_PUSH(&occupied, *range);
	CH_FOR_EACH (segment, &mi->segments) {
		CH_PUSH(&occupied, segment->extent);
		CH_PUSH(&allocator->managed, segment->extent);
	}
	CH_FOR_EACH (table, &mi->tables) {
		CH_PUSH(&occupied, *table);
		CH_PUSH(&allocator->managed, *table);
		allocator->overhead += table->end - table->start;
	}
	ch_ranges_normalize(&occupied);
	CH_FOR_EACH (range, &mi->retired)
		CH_PUSH(&mi->arenas, *range);
	ch_ranges_normalize(&mi->arenas);
	CH_FOR_EACH (arena, &mi->arenas) {
		for (struct ch_range rest = *arena, gap; ch_ranges_next_gap(&occupied, &rest, &gap);) {
			CH_PUSH(&allocator->managed, gap);
			// It may be a segment that could not be read.
			if (mi->walk->partial)
				continue;
			struct ch_stretch stretch = {0};
			ch_blocks_add(&stretch.free, gap.start, gap.end - gap.start);
			CH_PUSH(&mi->walk->stretches, stretch);
			CH_PUSH(&allocator->runs, (struct ch_heap_run){.extent = gap,
			                                               .kind = CH_RUN_SPARE,
			                                               .arena = CH_NO_ARENA,
			                                               .free = {1, gap.end - gap.start},
			                                               .returned = ch_mi_untouched(mi, gap)});
		}
	}
	CH_ARRAY_RELEASE(&occupied);
}

static void describe_rounding(const struct ch_mi *mi)
{
	static const struct ch_rounding large[] = {
	    {512 << 10, CH_MI_SLICE},
	    {8 << 20, 512 << 10},
	    {32 << 20, (1 << 20) + CH_MI_SLICE},
	    {UINT64_MAX, (4 << 20) + CH_MI_SLICE},
	};
	struct ch_allocator *allocator = &mi->walk->allocator;
	CH_PUSH(&allocator->rounding, (struct ch_rounding){8, 8});
	bool is_exact = true;
	CH_FOR_EACH (build, &mi->builds)
		is_exact &= build->is_padded;
	if (is_exact) {
		CH_PUSH(&allocator->rounding, (struct ch_rounding){UINT64_MAX, 0});
		return;
	}
	// Steps of 16 bytes, and then four classes to each doubling.
	CH_PUSH(&allocator->rounding, (struct ch_rounding){16, 7});
	for (uint64_t size = 128; size <= CH_MI_SLICE; size *= 2)
		CH_PUSH(&allocator->rounding, (struct ch_rounding){size, size / 8 - 1});
	for (size_t i = 0; i < CH_LENGTH(large); i++)
		CH_PUSH(&allocator->rounding, large[i]);
}

static void walk_segments(struct ch_mi *mi)
{
	if (!mi->builds.count)
		return;
	ch_mi_settle_pages(mi);
	if (mi->builds.items[0].segment)
		ch_mi_read_heaps(mi);
	ch_mi_list_blocks(mi);
	list_spare_memory(mi);
	ch_mi_place_aligned_blocks(mi);
	ch_mi_find_calls(mi);
	CH_FOR_EACH (segment, &mi->segments)
		CH_PUSH(&mi->walk->stretches, segment->stretch);
}

static void release(struct ch_mi *mi)
{
	CH_ARRAY_RELEASE(&mi->main_heaps);
	CH_ARRAY_RELEASE(&mi->arenas);
	CH_ARRAY_RELEASE(&mi->code);
	CH_ARRAY_RELEASE(&mi->builds);
	CH_ARRAY_RELEASE(&mi->segments);
	CH_ARRAY_RELEASE(&mi->retired);
	CH_ARRAY_RELEASE(&mi->pages);
	CH_ARRAY_RELEASE(&mi->tables);
	CH_ARRAY_RELEASE(&mi->subprocesses);
	ch_map_release(&mi->records);
	free(mi->unused);
}

// A process may have both generations, as when a library brings its own copy.
static bool walk_mimalloc(struct ch_walk *walk)
{
	struct ch_mi second = {.walk = walk, .memory = &walk->process->memory}, third = second;
	if (second.memory->word_size == 8) {
		second.calls = third.calls = ch_calls_find(walk->process, NULL, &ch_mi_call_rules);
		ch_mi3_find_pages(&third);
		ch_mi_find_segments(&second);
	}
	ch_mi_find_statics(&second, &third);
	CH_FOR_EACH (range, &second.code)
		CH_PUSH(&third.code, *range);
	walk_segments(&third);
	walk_segments(&second);

	bool found = second.builds.count || third.builds.count;
	if (found) {
		second.calls.is_seen |= third.calls.is_seen;
		ch_calls_warn(&second.calls, walk,
		              "free blocks that it was moving between lists may count as live");
		describe_rounding(third.builds.count ? &third : &second);
		CH_FOR_EACH (run, &walk->allocator.runs) {
			ch_tally_add(&walk->allocator.cached, run->cached);
			ch_tally_add(&walk->allocator.free, run->free);
		}
	}
	if (second.has_pages && !second.builds.count)
		ch_walk_warn_unreadable(walk,
		                        "none of its pages can be read, so none of its blocks are listed");
	ch_calls_release(&second.calls);
	release(&second);
	release(&third);
	return found;
}

const struct ch_walker ch_walker_mimalloc = {.name = "mimalloc", .walk = walk_mimalloc};
