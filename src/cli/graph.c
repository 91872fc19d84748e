#include "src/cli/graph.h"

#include "src/query/remainder.h"
#include "src/query/totals.h"

enum {
	// The graph then adds about a megabyte to a snapshot, at most.
	MOST_BLOCKS_UNASKED = 250000
};

struct ch_error *ch_add_graph_for_suppressions(const struct ch_input *input, bool is_required,
                                               struct ch_analysis **analysis)
{
	const struct ch_snapshot *snapshot = (*analysis)->snapshot;
	if (snapshot->edges.first || !ch_stack_suppression_needs_graph(snapshot) ||
	    (!is_required && ch_totals_of(snapshot).live.count > MOST_BLOCKS_UNASKED))
		return NULL;
	ch_analysis_destroy(CH_MOVE(*analysis));
	struct ch_analysis_options options = input->analysis;
	options.detail = CH_DETAIL_GRAPH;
	struct ch_error *error = ch_analysis_create(input->process, &options, analysis);
	ch_progress_end(options.progress);
	return error;
}
