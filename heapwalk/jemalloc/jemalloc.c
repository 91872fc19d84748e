// jemalloc keeps no header beside a block. A radix tree leads from pages to extents, each of which
// is unused, one large block, or a slab with a bitmap. A block that its extent counts as in use is
// live unless a thread cache holds it or jemalloc took it for itself. The walk starts from the
// blocks that hold all of these tables, which are found by their headers.
#include "heapwalk/jemalloc/jemalloc.h"

#include "heapwalk/jemalloc/state.h"

enum {
	SEARCH_WORDS = 1 << 28, // that the search for trees may read from their tables
	MAX_COPIES = 16,
};

static void describe_rounding(const struct ch_je *je)
{
	struct ch_allocator *allocator = &je->walk->allocator;
	bool rounds_to_pages = false;
	CH_FOR_EACH (extent, &je->extents)
		rounds_to_pages |=
		    extent->blocks && ch_je_block_size(je, extent) != je->class_size[extent->class];
	unsigned count = rounds_to_pages ? je->small_classes : je->format.class_count;
	for (unsigned class = 0; class < count; class ++) {
		uint64_t size = je->class_size[class], least = class ? je->class_size[class - 1] + 1 : 0;
		CH_PUSH(&allocator->rounding, (struct ch_rounding){size, size - least});
	}
	CH_PUSH(&allocator->rounding, (struct ch_rounding){UINT64_MAX, je->page - 1});
}

static void walk_copy(struct ch_je *je)
{
	CH_FOR_EACH (base, je->bases)
		base->is_ours = false;
	ch_je_find_calls(je);
	ch_je_read_extents(je);
	ch_je_find_caches(je);
	ch_je_find_large_pad(je);
	ch_je_mark_cached(je);
	ch_je_mark_profile(je);
	ch_je_list_blocks(je);
	if (!je->walk->allocator.rounding.count)
		describe_rounding(je);
	ch_calls_warn(&je->calls, je->walk,
	              "the blocks that it was moving to or from its cache may be on the wrong side");
}

static void release(struct ch_je *je)
{
	CH_ARRAY_RELEASE(&je->data);
	CH_ARRAY_RELEASE(&je->extents);
	CH_ARRAY_RELEASE(&je->doubtful);
	free(je->marks);
	CH_ARRAY_RELEASE(&je->caches);
	ch_calls_release(&je->calls);
	CH_ARRAY_RELEASE(&je->in_registers);
	CH_ARRAY_RELEASE(&je->frames);
}

// A process may hold several copies, such as a preloaded one and a library's own with a prefix.
static unsigned walk_copies(struct ch_walk *walk, ch_je_bases *bases)
{
	unsigned copies = 0;
	uint64_t budget = SEARCH_WORDS;
	struct ch_je last = {0};
	CH_FOR_EACH (module, &walk->process->modules) {
		for (uint64_t from = 0; copies < MAX_COPIES; copies++) {
			struct ch_je je = {
			    .walk = walk, .memory = &walk->process->memory, .module = module, .bases = bases};
			ch_module_variables(walk->process, module, &je.data);
			if (!ch_je_find_tree(&je, from, &budget)) {
				release(&je);
				break;
			}
			walk_copy(&je);
			from = je.tree.root + ((uint64_t)8 << je.tree.bits[0]);
			release(&last);
			last = je;
		}
	}
	// An arena that no tree leads to must be empty.
	CH_FOR_EACH (base, bases)
		if (copies && !base->is_claimed && base->format.is_5_3 == last.format.is_5_3)
			ch_je_find_orphans(&last, base);
	release(&last);
	return copies;
}

static bool walk_heap(struct ch_walk *walk)
{
	const struct ch_process *process = walk->process;
	ch_je_bases bases = {0};
	const char *unsupported = ch_je_find_bases(&process->memory, &bases);
	unsigned copies = bases.count ? walk_copies(walk, &bases) : 0;
	CH_FOR_EACH (base, &bases) {
		CH_PUSH(&walk->allocator.managed, base->range);
		walk->allocator.overhead += base->used_end - base->range.start;
	}
	bool is_unread = !copies && !unsupported && ch_find_named_module(process, CH_JE_LIBRARY);
	if (is_unread && !bases.count && !process->partial && !process->has_only_stacks)
		unsupported = process->cpu->word_size == 8 ? "an unknown jemalloc" : "a 32-bit jemalloc";
	if (unsupported)
		ch_walk_warn_unsupported(walk, unsupported);
	else if (!copies && (is_unread || bases.count))
		ch_walk_warn_unreadable(walk,
		                        "its page tree cannot be read, so none of its blocks are listed");
	CH_ARRAY_RELEASE(&bases);
	return copies > 0;
}

const struct ch_walker ch_walker_jemalloc = {.name = "jemalloc", .walk = walk_heap};
