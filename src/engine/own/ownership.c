// Only where edges compete is there anything to search for. So the search is given the vertices
// that have several edges, the sources of those edges, and all that lie on the way to either. Every
// other vertex follows the source of its one edge.
#include "src/engine/own/ownership.h"

#include "base/parallel.h"
#include "src/engine/own/followers.h"
#include "src/engine/own/ranks.h"
#include "src/engine/own/search.h"

#include <stdatomic.h>

enum {
	FEWEST_SHARED = 1 << 17, // edges
	MOST_SHARES = 8
};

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
	struct ch_subgraph *vertices;
	const struct ch_subgraph *unreached;
	size_t shares;
	struct ch_subgraph ends[MOST_SHARES]; // of each share of the edges
	atomic_bool has_ways_back;
};

static bool can_win(const struct ch_edge *edge, const void *context)
{
	const struct contest *contest = context;
	return ch_subgraph_has(contest->vertices, edge->source) ||
	       ch_subgraph_has(contest->unreached, edge->target);
}

// Threads that set the bits of one map would mostly wait for each other's lines of the cache.
static void add_ends(void *context, size_t share)
{
	struct contest *contest = context;
	const struct ch_graph graph = *contest->graph;
	const struct ch_subgraph unreached = *contest->unreached;
	struct ch_subgraph ends = contest->ends[share];
	const struct ch_edge *edges = graph.edges.items;
	const bool has_unreached = graph.reached < graph.blocks->count;
	bool has_ways_back = false;
	for (size_t i = graph.edges.count * share / contest->shares,
	            end = graph.edges.count * (share + 1) / contest->shares;
	     i < end; i++) {
		if (has_unreached && ch_subgraph_has(&unreached, edges[i].target))
			continue;
		if (leads_back(&graph, &edges[i])) {
			has_ways_back = true;
			continue;
		}
		ch_subgraph_add(&ends, edges[i].source);
		ch_subgraph_add(&ends, edges[i].target);
	}
	if (has_ways_back)
		contest->has_ways_back = true;
}

static void add_all_ends(struct contest *contest, unsigned jobs)
{
	const struct ch_graph *graph = contest->graph;
	contest->shares = graph->edges.count < FEWEST_SHARED ? 1 : CH_MIN(CH_MAX(jobs, 1), MOST_SHARES);
	contest->ends[0] = *contest->vertices;
	for (size_t i = 1; i < contest->shares; i++)
		ch_subgraph_init(&contest->ends[i], graph);
	ch_parallel_for(jobs, contest->shares, add_ends, contest);
	for (size_t i = 1; i < contest->shares; i++) {
		for (size_t word = 0; word <= ch_vertex_count(graph) / 64; word++)
			contest->vertices->members[word] |= contest->ends[i].members[word];
		ch_subgraph_release(&contest->ends[i]);
	}
}

struct climb {
	const struct ch_graph *graph;
	const struct ch_subgraph *vertices;
	struct ch_subgraph below; // those whose holders are not among them
};

static void find_missing_holders(void *context, size_t first, size_t end)
{
	struct climb climb = *(const struct climb *)context;
	const struct ch_graph graph = *climb.graph;
	const struct ch_subgraph vertices = *climb.vertices;
	for (size_t word = first / 64; word < end / 64; word++) {
		for (uint64_t bits = vertices.members[word]; bits; bits &= bits - 1) {
			const ch_vertex vertex = 64 * word + __builtin_ctzll(bits);
			const ch_vertex holder = ch_entry(&graph, vertex)->holder;
			if (holder != CH_NO_VERTEX && !ch_subgraph_has(&vertices, holder))
				ch_subgraph_add(&climb.below, vertex);
		}
	}
}

static void add_all_holders(struct ch_subgraph *vertices, const struct ch_graph *graph,
                            unsigned jobs)
{
	const size_t words = ch_vertex_count(graph) / 64 + 1;
	struct climb climb = {.graph = graph, .vertices = vertices};
	ch_subgraph_init(&climb.below, graph);
	ch_parallel_stretches(graph->edges.count < FEWEST_SHARED ? 1 : jobs, 64 * words,
	                      find_missing_holders, &climb);
	for (size_t word = 0; word < words; word++) {
		for (uint64_t bits = climb.below.members[word]; bits; bits &= bits - 1)
			add_with_holders(vertices, graph,
			                 ch_entry(graph, 64 * word + __builtin_ctzll(bits))->holder);
	}
	ch_subgraph_release(&climb.below);
}

static void find_contested(struct ch_subgraph *contested, struct ch_graph *graph, unsigned jobs)
{
	ch_subgraph_init(contested, graph);
	for (size_t i = 0; i < graph->roots.count; i++)
		ch_subgraph_add(contested, graph->blocks->count + i);
	struct ch_subgraph unreached;
	ch_subgraph_init(&unreached, graph);
	if (graph->reached < graph->blocks->count)
		ch_subgraph_add_unreached(&unreached, graph, jobs);
	struct contest contest = {.graph = graph, .vertices = contested, .unreached = &unreached};
	add_all_ends(&contest, jobs);
	add_all_holders(contested, graph, jobs);
	if (contest.has_ways_back)
		ch_graph_keep_edges(graph, can_win, &contest);
	ch_subgraph_release(&unreached);
	// The search notes which edge wins.
	for (ch_vertex vertex = 0; graph->has_references && vertex < ch_vertex_count(graph); vertex++) {
		if (!ch_entry(graph, vertex)->is_unreached)
			ch_subgraph_add(contested, vertex);
	}
	ch_subgraph_build(contested, graph, jobs);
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
	ownership->jobs = jobs;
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
	find_contested(&contested, graph, jobs);
	ownership->is_tied = ch_alloc(graph->kinds.count, sizeof(*ownership->is_tied));
	ownership->ranks = ch_learn_ranks(graph, &contested, ownership->is_tied, jobs);
	search_from_roots(ownership, &contested);
	ch_class_followers(ownership, &contested);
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
