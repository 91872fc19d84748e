// Only where edges compete is there anything to search for. So the search is given the vertices
// that have several edges, the sources of those edges, and all that lie on the way to either. Every
// other vertex follows the source of its one edge.
#include "src/engine/own/ownership.h"

#include "src/engine/own/followers.h"
#include "src/engine/own/ranks.h"
#include "src/engine/own/search.h"

static void add_with_holders(struct ch_subgraph *subgraph, const struct ch_graph *graph,
                             ch_vertex vertex)
{
	for (; vertex != CH_NO_VERTEX && !ch_subgraph_has(subgraph, vertex);
	     vertex = ch_entry(graph, vertex)->holder)
		ch_subgraph_add(subgraph, vertex);
}

// As a list's `prev` or a tree's `parent` does. Unless another edge leads to its source, or to
// something beneath that, it is only ever reached through its own target.
static bool leads_back(const struct ch_graph *graph, const struct ch_edge *edge)
{
	return graph->kinds.items[edge->kind].rank >= CH_RANK_REFERENCE &&
	       ch_entry(graph, edge->source)->holder == edge->target;
}

struct contest {
	const struct ch_graph *graph;
	const struct ch_subgraph *vertices;
};

static bool can_win(const struct ch_edge *edge, const void *context)
{
	const struct contest *contest = context;
	return ch_subgraph_has(contest->vertices, edge->source) ||
	       ch_entry(contest->graph, edge->target)->is_unreached;
}

static void find_contested(struct ch_subgraph *contested, struct ch_graph *graph)
{
	ch_subgraph_init(contested, graph);
	for (size_t i = 0; i < graph->roots.count; i++)
		ch_subgraph_add(contested, graph->blocks->count + i);
	bool has_ways_back = false;
	CH_FOR_EACH (edge, &graph->edges) {
		if ((ch_subgraph_has(contested, edge->source) &&
		     ch_subgraph_has(contested, edge->target)) ||
		    ch_entry(graph, edge->target)->is_unreached)
			continue;
		if (leads_back(graph, edge)) {
			has_ways_back = true;
			continue;
		}
		add_with_holders(contested, graph, edge->source);
		add_with_holders(contested, graph, edge->target);
	}
	if (has_ways_back)
		ch_graph_keep_edges(graph, can_win, &(struct contest){graph, contested});
	// The search notes which edge wins.
	for (ch_vertex vertex = 0; graph->has_references && vertex < ch_vertex_count(graph); vertex++) {
		if (!ch_entry(graph, vertex)->is_unreached)
			ch_subgraph_add(contested, vertex);
	}
	ch_subgraph_build(contested, graph);
}

static void search_from_roots(struct ch_ownership *ownership, const struct ch_subgraph *contested)
{
	const struct ch_graph *graph = ownership->graph;
	const ch_root_names *names = graph->root_names;
	CH_AUTO_FREE struct ch_owner_node **nodes = ch_alloc(names->count, sizeof(*nodes));
	for (size_t i = 0; i < names->count; i++) {
		struct ch_owner owner = names->items[i].owner;
		nodes[i] =
		    ch_owner_tree_add(&ownership->tree, owner.parent ? nodes[owner.parent - 1] : NULL,
		                      owner, names->items[i].origin);
	}
	struct ch_search *search = ch_search_create(ownership, contested);
	for (size_t i = 0; i < graph->roots.count; i++) {
		struct ch_owner_node *node = nodes[graph->roots.items[i].name];
		struct ch_class class = {.position = {node, graph->roots.items[i].is_typed, NULL},
		                         .confidence = node->origin.band >= CH_BAND_STACK_WORDS
		                                           ? CH_CONFIDENCE_GUESS
		                                           : CH_CONFIDENCE_DECLARED};
		ch_search_start_at(search, ch_subgraph_index(contested, graph->blocks->count + i),
		                   ch_class_add(ownership, class));
	}
	ch_search_run(search);
	ch_search_finish(search);
}

struct ch_ownership *ch_own(struct ch_graph *graph, struct ch_names *names, unsigned jobs)
{
	struct ch_ownership *ownership = CH_NEW(struct ch_ownership);
	ownership->graph = graph;
	ch_owner_tree_init(&ownership->tree, names);
	CH_FOR_EACH (kind, &graph->kinds) {
		if (kind->is_opaque && kind->member)
			ch_map_at(&ownership->tree.opaque_members, kind->member)->number = true;
	}
	CH_PUSH(&ownership->classes,
	        (struct ch_class){.position.node = ownership->tree.nodes.items[0]});
	if (graph->has_references)
		ownership->winners = ch_alloc_column(ch_vertex_count(graph), sizeof(*ownership->winners));
	struct ch_subgraph contested;
	find_contested(&contested, graph);
	ownership->is_tied = ch_alloc(graph->kinds.count, sizeof(*ownership->is_tied));
	ownership->ranks = ch_learn_ranks(graph, &contested, ownership->is_tied);
	search_from_roots(ownership, &contested);
	ch_class_followers(ownership, &contested, jobs);
	ch_subgraph_release(&contested);
	return ownership;
}

void ch_ownership_destroy(struct ch_ownership *ownership)
{
	if (!ownership)
		return;
	ch_owner_tree_release(&ownership->tree);
	CH_ARRAY_RELEASE(&ownership->classes);
	ch_map_release(&ownership->classes_by_hash);
	free(ownership->ranks);
	free(ownership->is_tied);
	free(ownership->winners);
	free(ownership->slab_classes);
	free(ownership);
}
