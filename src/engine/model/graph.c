#include "src/engine/model/graph.h"

void ch_graph_release(struct ch_graph *graph)
{
	free(graph->entries);
	free(graph->first_references);
	CH_ARRAY_RELEASE(&graph->others);
	CH_ARRAY_RELEASE(&graph->roots);
	CH_ARRAY_RELEASE(&graph->edges);
	CH_ARRAY_RELEASE(&graph->kinds);
	CH_ARRAY_RELEASE(&graph->counts);
	CH_ARRAY_RELEASE(&graph->arrivals);
	CH_ARRAY_RELEASE(&graph->types);
	CH_ARRAY_RELEASE(&graph->chains);
	CH_ARRAY_RELEASE(&graph->large_waste);
	CH_ARRAY_RELEASE(&graph->references);
	CH_ARRAY_RELEASE(&graph->other_references);
	CH_ARRAY_RELEASE(&graph->edge_references);
	*graph = (struct ch_graph){0};
}
