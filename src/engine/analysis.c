#include "src/engine/analysis.h"

#include "heapwalk/heapwalk.h"
#include "src/engine/describe/explain.h"
#include "src/engine/leaks/leaks.h"
#include "src/engine/own/slabs.h"
#include "src/engine/pools/walk.h"
#include "src/engine/preload.h"
#include "src/engine/summary/facts.h"
#include "src/engine/summary/findings.h"
#include "src/engine/summary/fragmentation.h"
#include "src/engine/summary/recording.h"
#include "src/engine/summary/sites.h"
#include "src/engine/summary/tally.h"
#include "src/engine/trace.h"
#include "src/engine/value/string_blocks.h"

#include <inttypes.h>

static void find_owners(const struct ch_analysis_options *options, struct ch_analysis *analysis)
{
	struct ch_snapshot *snapshot = analysis->snapshot;
	const struct ch_index *index = &analysis->index;
	ch_progress_begin(options->progress, "finding owners", 0);
	analysis->ownership = ch_own(&analysis->typing->graph, &analysis->names, options->jobs);
	ch_progress_begin(options->progress, "grouping leaks", 0);
	ch_judge_unreached(analysis->catalog, index, analysis->typing, analysis->ownership,
	                   snapshot->complete, &snapshot->warnings);
	ch_name_short_arrays(analysis->ownership);
	ch_own_slabs(analysis->ownership);
}

static bool has_leaks(const struct ch_snapshot *snapshot)
{
	CH_FOR_EACH (row, &snapshot->rows) {
		if (row->state == CH_STATE_LEAKED)
			return true;
	}
	return false;
}

// An allocator that guards blocks gives each a page of its own, even one too small for a pointer.
static bool has_only_empty_block(const struct ch_index *index, const struct ch_segment *segment)
{
	uint32_t offset;
	ch_block last = ch_index_floor(index, segment->end - 1, &offset);
	if (last == CH_NO_BLOCK || ch_index_floor(index, segment->start - 1, &offset) != last - 1)
		return false;
	return ch_blocks_size(index->blocks, last) < index->memory->word_size;
}

// A core does not tell memory that was left out from memory that was never touched.
static void warn_of_absent_memory(const struct ch_process *process, const struct ch_index *index,
                                  ch_warnings *warnings)
{
	struct ch_tally absent = {0};
	CH_FOR_EACH (segment, &process->memory.segments) {
		if (segment->access & CH_WRITE && !segment->present && !segment->is_unused_stack &&
		    !ch_process_module(process, segment->start) && !has_only_empty_block(index, segment))
			ch_tally_add(&absent, (struct ch_tally){1, segment->end - segment->start});
	}
	if (absent.count)
		ch_warn(warnings, CH_WARNING_MISSING_MEMORY,
		        "the dump has no content for %" PRIu64 " writable mapping%s (%" PRIu64
		        " bytes). Unless never touched, they were left out by MADV_DONTDUMP or "
		        "coredump_filter, and a block held only from there shows as leaked",
		        absent.count, absent.count == 1 ? "" : "s", absent.bytes);
}

// A malloc that no walker knows leaves the heaps that they do know without a single block.
static void suspect_unknown_malloc(struct ch_symbols *symbols, const struct ch_recording *recording,
                                   struct ch_heap *heap)
{
	if (heap->live.count || heap->free.count || heap->partial)
		return;
	const struct ch_module *module =
	    recording->library ? recording->allocator : ch_symbols_interposer(symbols, "malloc");
	if (!module || ch_module_is_c_library(module))
		return;
	CH_AUTO_FREE char *name = ch_format("the malloc in %s", ch_base_name(module->path));
	ch_warn_of_unsupported(name, &heap->warnings);
	heap->partial = true;
	for (; heap->allocators.count; heap->allocators.count--)
		ch_allocator_release(&heap->allocators.items[heap->allocators.count - 1]);
}

// Sites are added up block by block, whatever the level of detail. The recorder's stacks, which
// the user asked for, come before the allocator's own samples.
static void tally(const struct ch_process *process, const struct ch_recording *recording,
                  struct ch_samples *samples, const struct ch_analysis_options *options,
                  struct ch_analysis *analysis)
{
	const enum ch_detail detail = options->detail;
	struct ch_snapshot *snapshot = analysis->snapshot;
	const struct ch_blocks *live = &analysis->heap->live;
	CH_AUTO_RAW_SITES recorded = {0};
	bool is_recorded = ch_recording_read(recording, process, live, &snapshot->warnings, &recorded);
	if (!is_recorded && !ch_samples_assign(samples, live)) {
		ch_tally_heap(analysis->ownership, detail, options->jobs, snapshot, &analysis->held_ranges);
		return;
	}
	ch_tally_heap(analysis->ownership, CH_MAX(detail, CH_DETAIL_BLOCKS), options->jobs, snapshot,
	              &analysis->held_ranges);
	ch_name_sites(is_recorded ? &recorded : &samples->sites, live, analysis->index.pieces,
	              analysis->symbols, snapshot);
	if (detail < CH_DETAIL_BLOCKS) {
		free(CH_MOVE(snapshot->row));
		CH_ARRAY_RELEASE(&snapshot->slabs);
		free(CH_MOVE(snapshot->sites.call_of_block));
	}
}

static void hand_over_blocks(struct ch_analysis *analysis)
{
	struct ch_snapshot *snapshot = analysis->snapshot;
	snapshot->has_blocks = true;
	struct ch_blocks *live =
	    analysis->index.pieces ? &analysis->pieces.blocks : &analysis->heap->live;
	snapshot->live = *live;
	snapshot->free = analysis->heap->free;
	*live = analysis->heap->free = (struct ch_blocks){0};
	analysis->index.blocks = analysis->typing->graph.blocks = &snapshot->live;
}

static void chain_values(struct ch_analysis *analysis)
{
	__auto_type values = &analysis->typing->watched;
	size_t count = CH_MIN(values->count, UINT32_MAX);
	analysis->first_value = ch_alloc_column(analysis->index.blocks->count, sizeof(uint32_t));
	analysis->next_value = ch_alloc_column(count, sizeof(uint32_t));
	for (size_t i = count; i-- > 0;) {
		ch_block block = ch_index_find(&analysis->index, values->items[i].address).block;
		if (block == CH_NO_BLOCK)
			continue;
		analysis->next_value[i] = analysis->first_value[block];
		analysis->first_value[block] = i + 1;
	}
}

struct ch_error *ch_analysis_create(const struct ch_process *process,
                                    const struct ch_analysis_options *options,
                                    struct ch_analysis **ret)
{
	CH_AUTO(ch_analysis) *analysis = CH_NEW(struct ch_analysis);
	ch_preload(&process->memory, options->jobs, options->progress);
	ch_progress_begin(options->progress, "finding blocks", 0);
	CH_AUTO_SAMPLES samples = {0};
	CH_TRY(ch_heapwalk(process,
	                   &(struct ch_heapwalk_options){.jobs = options->jobs,
	                                                 .progress = options->progress,
	                                                 .keeps_doubtful = options->names_damage,
	                                                 .samples = &samples},
	                   &analysis->heap));
	analysis->symbols = ch_symbols_create(process, &options->symbols);
	CH_AUTO_RECORDING recording;
	ch_recording_find(process, &recording);
	suspect_unknown_malloc(analysis->symbols, &recording, analysis->heap);
	if (options->names_damage)
		ch_findings_prepare(process, analysis->symbols, analysis->heap);
	const struct ch_heap *heap = analysis->heap;
	ch_find_pools(process, analysis->symbols, analysis->heap, &analysis->pools, &analysis->pieces);

	struct ch_snapshot *snapshot = analysis->snapshot = ch_snapshot_create();
	snapshot->complete = !process->partial && !heap->partial && heap->allocators.count;
	ch_warnings_append(&snapshot->warnings, &process->warnings);
	ch_warnings_append(&snapshot->warnings, &heap->warnings);

	analysis->catalog =
	    ch_type_catalog_create(process, analysis->symbols, &analysis->names, options->descriptions);
	CH_TRY(ch_trace(process, options, &recording.memory, analysis));
	find_owners(options, analysis);
	if (options->watches_all)
		chain_values(analysis);
	ch_progress_begin(options->progress, "adding up", 0);
	tally(process, &recording, &samples, options, analysis);
	CH_AUTO_USED_PAGES used;
	ch_used_pages_find(process, options->jobs, &used);
	ch_measure_fragmentation(process, heap, &used, analysis->ownership, snapshot);
	ch_warnings_append(&snapshot->warnings, &analysis->typing->warnings);
	ch_catalog_report(analysis->catalog, &snapshot->warnings);
	if (has_leaks(snapshot))
		warn_of_absent_memory(process, &analysis->index, &snapshot->warnings);
	ch_describe_process(process, heap, &analysis->pools, analysis->symbols, &analysis->held_ranges,
	                    &used, snapshot);
	ch_symbols_report(analysis->symbols, &snapshot->warnings);
	if (options->detail >= CH_DETAIL_BLOCKS)
		hand_over_blocks(analysis);
	*ret = CH_MOVE(analysis);
	return NULL;
}

void ch_analysis_destroy(struct ch_analysis *analysis)
{
	if (!analysis)
		return;
	ch_snapshot_destroy(analysis->snapshot);
	ch_ownership_destroy(analysis->ownership);
	ch_typing_destroy(analysis->typing);
	ch_roots_destroy(analysis->roots);
	ch_type_catalog_destroy(analysis->catalog);
	ch_symbols_destroy(analysis->symbols);
	ch_index_release(&analysis->index);
	ch_pieces_release(&analysis->pieces);
	ch_pools_release(&analysis->pools);
	ch_heap_destroy(analysis->heap);
	CH_ARRAY_RELEASE(&analysis->mappings);
	CH_ARRAY_RELEASE(&analysis->held_ranges);
	ch_names_release(&analysis->names);
	ch_string_blocks_destroy(analysis->string_blocks);
	free(analysis->first_value);
	free(analysis->next_value);
	free(analysis);
}
