#include "src/engine/model/graph.h"

void ch_graph_release(struct ch_graph *graph)
{
	free(graph->entries);
	free(graph->slab_vertices);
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
	CH_ARRAY_RELEASE(&graph->stale_words);
	CH_ARRAY_RELEASE(&graph->mappings);
	CH_ARRAY_RELEASE(&graph->references);
	CH_ARRAY_RELEASE(&graph->other_references);
	CH_ARRAY_RELEASE(&graph->edge_references);
	*graph = (struct ch_graph){0};
}

void ch_graph_cut_edges(struct ch_graph *graph, size_t count)
{
	graph->edges.items = ch_realloc(graph->edges.items, count, sizeof(*graph->edges.items));
	graph->edges.count = graph->edges.capacity = count;
	graph->edge_references.count = graph->has_references ? count : 0;
}

void ch_graph_keep_edges(struct ch_graph *graph,
                         bool (*is_kept)(const struct ch_edge *edge, const void *context),
                         const void *context)
{
	size_t kept = 0;
	for (size_t i = 0; i < graph->edges.count; i++) {
		if (is_kept(&graph->edges.items[i], context))
			ch_graph_move_edge(graph, i, kept++);
	}
	ch_graph_cut_edges(graph, kept);
}
