#include "src/engine/trace.h"

#include "src/engine/pools/carve.h"
#include "src/engine/roots/mappings.h"
#include "src/engine/type/earlier_verdicts.h"
#include "src/engine/type/typing.h"

struct tracer {
	const struct ch_process *process;
	const struct ch_analysis_options *options;
	const ch_ranges *foreign;
	struct ch_analysis *analysis;
};

static struct ch_range watched_range(const struct ch_analysis_options *options,
                                     const struct ch_index *index)
{
	struct ch_hit hit = ch_index_find(index, options->watch);
	return options->watches_all ? (struct ch_range){1, UINT64_MAX}
	                            : (struct ch_range){hit.start, hit.start + hit.size};
}

static bool has_unlisted(const struct ch_pieces *pieces)
{
	CH_FOR_EACH (slab, &pieces->slabs) {
		if (slab->unlisted.start < slab->unlisted.end)
			return true;
	}
	return false;
}

// Also gives the memory that is no root.
static struct ch_error *index_pieces(const struct tracer *tracer, const struct ch_blocks *found,
                                     ch_ranges *excluded)
{
	struct ch_analysis *analysis = tracer->analysis;
	struct ch_pieces *pieces = &analysis->pieces;
	const struct ch_memory *memory = &tracer->process->memory;
	if (pieces->slabs.count)
		ch_pieces_cut(pieces, &analysis->heap->live, memory, found);
	else
		ch_pieces_release(pieces);
	if (pieces->blocks.count > CH_MAX_BLOCKS)
		return ch_error_create(CH_ERROR_UNSUPPORTED,
		                       "the heap has %zu blocks and pooled objects; the limit is %u",
		                       pieces->blocks.count, CH_MAX_BLOCKS);
	CH_FOR_EACH (range, tracer->foreign)
		CH_PUSH(excluded, *range);
	CH_FOR_EACH (slab, &pieces->slabs) {
		if (slab->is_outside)
			CH_PUSH(excluded, slab->extent);
	}
	ch_ranges *mappings = &analysis->mappings;
	ch_mappings_find(tracer->process, analysis->heap, excluded, mappings);
	if (pieces->slabs.count ? ch_index_build_pieces(analysis->heap, pieces, memory, mappings,
	                                                tracer->options->jobs, &analysis->index)
	                        : ch_index_build(analysis->heap, memory, mappings,
	                                         tracer->options->jobs, &analysis->index))
		return NULL;
	return ch_error_create(CH_ERROR_UNSUPPORTED, "the heap lies beyond 48 bits of address");
}

// It replaces the trace before it. With no `found` objects, it is a survey of any unlisted ranges.
static struct ch_error *trace_once(const struct tracer *tracer, const struct ch_blocks *found,
                                   bool is_first)
{
	const struct ch_analysis_options *options = tracer->options;
	struct ch_analysis *analysis = tracer->analysis;
	struct ch_earlier_verdicts *earlier = is_first ? NULL : CH_MOVE(analysis->typing->verdicts);
	ch_typing_destroy(CH_MOVE(analysis->typing));
	ch_roots_destroy(CH_MOVE(analysis->roots));
	ch_index_release(&analysis->index);
	analysis->mappings.count = 0;

	ch_ranges excluded = {0};
	struct ch_error *err = index_pieces(tracer, found, &excluded);
	if (!err) {
		ch_progress_begin(options->progress, "finding variables", 0);
		analysis->roots =
		    ch_roots_find(analysis->catalog, &analysis->index, &excluded, &analysis->mappings);
		const bool is_survey = !found && has_unlisted(&analysis->pieces);
		struct ch_typing_options typing = {
		    .jobs = options->jobs,
		    .progress = options->progress,
		    .is_complete = analysis->snapshot->complete,
		    .is_survey = is_survey,
		    .keeps_references = !is_survey && options->detail >= CH_DETAIL_GRAPH,
		    .keeps_strings = options->keeps_strings || options->watch || options->watches_all,
		    .looks_for_pools = is_first,
		    .earlier = earlier,
		    .watched = watched_range(options, &analysis->index)};
		analysis->typing =
		    ch_type_heap(analysis->catalog, &analysis->index, analysis->roots, &typing);
	}
	ch_earlier_verdicts_destroy(earlier);
	CH_ARRAY_RELEASE(&excluded);
	return err;
}

struct ch_error *ch_trace(const struct ch_process *process,
                          const struct ch_analysis_options *options, const ch_ranges *foreign,
                          struct ch_analysis *analysis)
{
	const struct tracer tracer = {process, options, foreign, analysis};
	struct ch_pieces *pieces = &analysis->pieces;
	CH_TRY(trace_once(&tracer, NULL, true));
	CH_AUTO_MAP free_slots = analysis->typing->pool_evidence.free_slots;
	analysis->typing->pool_evidence.free_slots = (struct ch_map){0};
	if (analysis->typing->has_stopped_for_pools) {
		ch_add_suspects(pieces, &analysis->typing->pool_evidence);
		CH_TRY(trace_once(&tracer, NULL, false));
	}
	if (!has_unlisted(pieces))
		return NULL;
	struct ch_blocks found = {0};
	ch_carve_objects(pieces, &process->memory, &analysis->typing->pool_evidence, &free_slots,
	                 &found);
	struct ch_error *err = trace_once(&tracer, &found, false);
	ch_blocks_release(&found);
	return err;
}
