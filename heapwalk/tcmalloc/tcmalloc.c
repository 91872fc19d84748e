// tcmalloc keeps no header beside a block. Its page map leads to spans, each of which is free, one
// large block, or an array of small objects; an object is live unless some free list holds it.
// Everything starts from static variables, which are found by shape in each module's data.
#include "heapwalk/tcmalloc/tcmalloc.h"

#include "base/text.h"
#include "heapwalk/tcmalloc/calls_in_flight.h"
#include "heapwalk/tcmalloc/debug.h"
#include "heapwalk/tcmalloc/profiler.h"

enum {
	MIN_DATA = 16 << 10, // the central lists alone are larger
};

// Without its headers, take the module's writable mappings and the anonymous one that follows.
static uint64_t find_data(struct ch_tc *tc)
{
	ch_module_variables(tc->walk->process, tc->module, &tc->data);
	uint64_t size = 0;
	CH_FOR_EACH (range, &tc->data)
		size += range->end - range->start;
	return size;
}

static void describe_allocator(const struct ch_tc *tc)
{
	struct ch_allocator *allocator = &tc->walk->allocator;
	ch_ranges_add(&allocator->managed, tc->central, ch_tc_central(tc, tc->class_count));
	CH_FOR_EACH (range, &tc->metadata)
		ch_ranges_add(&allocator->managed, range->start, range->end);
	allocator->page_shift = tc->page_shift;
	if (allocator->rounding.count)
		return;
	for (unsigned number = 1; number < tc->class_count; number++) {
		uint64_t size = tc->classes[number].size;
		uint64_t least = number == 1 ? 0 : tc->classes[number - 1].size + 1;
		CH_PUSH(&allocator->rounding, (struct ch_rounding){size, size - least});
	}
	CH_PUSH(&allocator->rounding,
	        (struct ch_rounding){UINT64_MAX, ((uint64_t)1 << tc->page_shift) - 1});
}

static bool find_statics(struct ch_tc *tc)
{
	const char *name = tc->module->path ? ch_base_name(tc->module->path) : "the program";
	bool searchable = find_data(tc) >= MIN_DATA;
	bool has_classes = searchable && ch_tc_find_classes(tc);
	bool has_lists = searchable && ch_tc_find_central_lists(tc);
	if (has_classes && has_lists && ch_tc_find_page_map(tc))
		return true;
	if (has_classes || has_lists)
		ch_walk_warn_unreadable(
		    tc->walk, "in %s, its %s cannot be read, so none of its blocks are listed", name,
		    !has_classes ? "size classes"
		    : !has_lists ? "central lists"
		                 : "page map");
	return false;
}

static void walk_heap(struct ch_tc *tc)
{
	ch_tc_find_calls(tc);
	ch_tc_read_page_map(tc);
	ch_tc_check_spans(tc);
	ch_tc_follow_thread_caches(tc);
	ch_tc_find_metadata(tc);
	ch_tc_complete_thread_caches(tc);
	ch_tc_describe_class_uses(tc);
	ch_tc_mark_cached(tc);
	ch_tc_list_blocks(tc);
	describe_allocator(tc);
	ch_tc_claim_mmap_hint(tc);
	ch_tc_claim_profiler(tc);
	ch_calls_warn(&tc->calls, tc->walk,
	              "a few free blocks that it was moving between caches may count as live");
}

static void release(struct ch_tc *tc)
{
	CH_ARRAY_RELEASE(&tc->data);
	CH_ARRAY_RELEASE(&tc->spans);
	CH_ARRAY_RELEASE(&tc->records);
	CH_ARRAY_RELEASE(&tc->metadata);
	CH_ARRAY_RELEASE(&tc->near_metadata);
	CH_ARRAY_RELEASE(&tc->thread_caches);
	ch_calls_release(&tc->calls);
	free(tc->unused);
	ch_map_release(&tc->map.leaves);
	CH_ARRAY_RELEASE(&tc->taken);
}

static void note_taken(struct ch_tc *tc)
{
	CH_FOR_EACH (range, tc->walk->taken)
		CH_PUSH(&tc->taken, *range);
	CH_FOR_EACH (range, &tc->walk->allocator.managed)
		CH_PUSH(&tc->taken, *range);
	ch_ranges_normalize(&tc->taken);
}

static struct ch_tc start(struct ch_walk *walk, const struct ch_module *module)
{
	const struct ch_memory *memory = &walk->process->memory;
	return (struct ch_tc){
	    .walk = walk, .memory = memory, .word = memory->word_size, .module = module};
}

static bool salvage(struct ch_walk *walk, const struct ch_module *module)
{
	struct ch_tc tc = start(walk, module);
	note_taken(&tc);
	bool found = ch_tc_salvage_spans(&tc);
	if (found) {
		ch_walk_warn(walk, CH_WARNING_MISSING_MEMORY,
		             "the variables of %s cannot be read, so a small block is listed only if "
		             "its first word proves it live",
		             ch_base_name(module->path));
		ch_tc_check_spans(&tc);
		ch_tc_find_metadata(&tc);
		ch_tc_list_blocks(&tc);
		describe_allocator(&tc);
	}
	release(&tc);
	return found;
}

// A process may hold several copies, such as libtcmalloc and libtcmalloc_minimal.
static bool walk_copies(struct ch_walk *walk)
{
	bool found = false;
	CH_FOR_EACH (module, &walk->process->modules) {
		struct ch_tc tc = start(walk, module);
		if (find_statics(&tc)) {
			note_taken(&tc);
			walk_heap(&tc);
			found = true;
		}
		release(&tc);
	}
	const struct ch_module *library = ch_find_named_module(walk->process, CH_TC_LIBRARY);
	if (!found && library && walk->process->partial)
		found = salvage(walk, library);
	if (ch_tc_is_debug_build(walk)) {
		ch_walk_warn_unsupported(walk, "tcmalloc's debug allocator");
		return false;
	}
	if (!found && library && !walk->partial)
		ch_walk_warn_unreadable(
		    walk, "the variables of %s are missing or damaged, so none of its blocks are listed",
		    ch_base_name(library->path));
	return found;
}

const struct ch_walker ch_walker_tcmalloc = {.name = "tcmalloc", .walk = walk_copies};
