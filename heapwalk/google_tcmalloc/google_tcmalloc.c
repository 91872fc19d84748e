// TCMalloc keeps no header beside a block. Its page map leads to spans, each of which is one large
// or sampled block, or an array of small objects; an object is live unless its span or a cache
// lists it as free.
//
// The allocator has no releases, and its structures change from month to month. So each one is
// found by its shape in a module's variables, and must agree with those found before it. If one
// cannot be proved, nothing is listed: a cache that went unread would show free blocks as live.
#include "heapwalk/google_tcmalloc/google_tcmalloc.h"

#include "base/text.h"
#include "heapwalk/google_tcmalloc/state.h"

// `malloc` passes over the classes that are not aligned to 16 bytes. Later partitions repeat the
// sizes of the first.
static void describe_rounding(const struct ch_gtc *gtc)
{
	struct ch_allocator *allocator = &gtc->walk->allocator;
	uint64_t least_aligned = 0;
	for (const struct ch_gtc_class *class = &gtc->classes[1];
	     class<gtc->classes + gtc->class_count &&class->size> class[-1].size; class ++) {
		bool is_aligned = class->size % 16 == 0;
		uint64_t least = is_aligned ? least_aligned : class[-1].size + 1;
		CH_PUSH(&allocator->rounding, (struct ch_rounding){class->size, class->size - least});
		if (is_aligned)
			least_aligned = class->size + 1;
	}
	CH_PUSH(&allocator->rounding, (struct ch_rounding){UINT64_MAX, ch_gtc_page_size(gtc) - 1});
}

static void describe_allocator(const struct ch_gtc *gtc)
{
	struct ch_allocator *allocator = &gtc->walk->allocator;
	CH_PUSH(&allocator->managed, gtc->central);
	CH_PUSH(&allocator->managed, gtc->root);
	CH_FOR_EACH (range, &gtc->metadata) {
		CH_PUSH(&allocator->managed, *range);
		allocator->overhead += range->end - range->start;
	}
	allocator->page_shift = gtc->page_shift;
	allocator->forgets_returned = true;
	if (!allocator->rounding.count)
		describe_rounding(gtc);
}

// Returns the name of the part that cannot be proved, or NULL.
static const char *read_tables(struct ch_gtc *gtc)
{
	if (!ch_gtc_find_central_lists(gtc))
		return "central lists";
	ch_gtc_find_calls(gtc);
	if (!ch_gtc_find_page_map(gtc))
		return "page map";
	ch_gtc_read_page_map(gtc);
	ch_gtc_find_regions(gtc);
	if (!ch_gtc_find_span_layout(gtc))
		return "spans";
	ch_gtc_measure_spans(gtc);
	if (!ch_gtc_read_samples(gtc))
		return "samples";
	if (!ch_gtc_mark_transfer_caches(gtc))
		return "sharded transfer caches";
	bool has_caches = false;
	if (!ch_gtc_mark_cpu_caches(gtc, &has_caches))
		return "per-CPU caches";
	ch_gtc_mark_thread_caches(gtc, &has_caches);
	return has_caches ? NULL : "caches";
}

// What the dump lacks may be the reason, and then the build is not to blame.
static void give_up(const struct ch_gtc *gtc, const char *part)
{
	bool is_missing = gtc->walk->lacks_memory;
	CH_FOR_EACH (variable, &gtc->pointers)
		is_missing |= ch_walk_is_missing(gtc->walk, variable->value);
	if (is_missing) {
		ch_walk_warn(gtc->walk, CH_WARNING_MISSING_MEMORY,
		             "its %s cannot be read, so none of its blocks are listed", part);
		return;
	}
	CH_AUTO_FREE char *name =
	    ch_format("a build of Google's TCMalloc with an unknown layout of its %s", part);
	ch_walk_warn_unsupported(gtc->walk, name);
}

static bool walk_copy(struct ch_gtc *gtc)
{
	size_t findings = gtc->walk->findings->count, samples = gtc->walk->samples->blocks.count;
	const char *unproved = read_tables(gtc);
	if (unproved) {
		// Under a layout that is not known, a disagreement proves no damage.
		gtc->walk->findings->count = findings;
		gtc->walk->samples->blocks.count = samples;
		give_up(gtc, unproved);
		return false;
	}
	ch_gtc_list_blocks(gtc);
	if (!ch_gtc_was_sampling(gtc))
		gtc->walk->samples->blocks.count = samples;
	describe_allocator(gtc);
	ch_gtc_warn_of_calls(gtc);
	return true;
}

static void release(struct ch_gtc *gtc)
{
	CH_ARRAY_RELEASE(&gtc->data);
	CH_ARRAY_RELEASE(&gtc->pointers);
	CH_ARRAY_RELEASE(&gtc->leaves);
	CH_ARRAY_RELEASE(&gtc->heap);
	CH_ARRAY_RELEASE(&gtc->metadata);
	CH_ARRAY_RELEASE(&gtc->spans);
	free(gtc->classes);
	free(gtc->cached);
	ch_map_release(&gtc->proxies);
	ch_calls_release(&gtc->calls);
}

static bool walk_copies(struct ch_walk *walk)
{
	const struct ch_process *process = walk->process;
	bool found = false;
	if (process->memory.word_size != CH_GTC_WORD)
		return false;
	CH_FOR_EACH (module, &process->modules) {
		struct ch_gtc gtc = {.walk = walk, .memory = &process->memory, .module = module};
		ch_module_variables(process, module, &gtc.data);
		if (ch_gtc_find_size_table(&gtc))
			found |= walk_copy(&gtc);
		release(&gtc);
	}
	return found;
}

const struct ch_walker ch_walker_google_tcmalloc = {.name = "google-tcmalloc", .walk = walk_copies};
