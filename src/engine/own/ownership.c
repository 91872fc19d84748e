// Only where edges compete is there anything to search for. So the search is given the vertices
// that have several edges, the sources of those edges, and all that lie on the way to either. Every
// other vertex follows the source of its one edge.
#include "src/engine/own/ownership.h"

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

// What the vertices of one arrival were last given, and how many blocks have been since.
struct last_class {
	uint32_t source, class;
	uint64_t blocks;
};

struct follower {
	struct ch_ownership *ownership;
	struct ch_map classes;   // by the holder's class and the arrival
	struct last_class *last; // by arrival
};

static void change_source(struct follower *follower, uint32_t arrival, uint32_t source)
{
	struct ch_ownership *ownership = follower->ownership;
	struct last_class *last = &follower->last[arrival];
	ownership->classes.items[last->class].count += last->blocks;
	uint64_t key = ch_key_pair(source, arrival);
	*last = (struct last_class){source, ch_map_get(&follower->classes, key).number, 0};
	if (last->class)
		return;
	struct ch_arrival first = ownership->graph->arrivals.items[arrival];
	last->class = ch_class_after(ownership, source, first.kind, first.type);
	ch_map_at(&follower->classes, key)->number = last->class;
}

// The graph's columns are copied to locals, which the stores cannot be taken to change.
static void follow_all(struct ch_ownership *ownership, uint64_t *settled)
{
	enum {
		AHEAD = 32
	};
	const struct ch_graph *graph = ownership->graph;
	struct ch_vertex_entry *const entries = graph->entries, *const others = graph->others.items;
	const size_t blocks = graph->blocks->count, count = ch_vertex_count(graph);
	CH_AUTO_FREE struct last_class *lasts = ch_alloc(graph->arrivals.count, sizeof(*lasts));
	struct follower follower = {ownership, {0}, lasts};
	for (size_t start = 0; start < count; start++) {
		ch_vertex later = start + AHEAD < blocks ? entries[start + AHEAD].holder : blocks;
		if (later < blocks) {
			__builtin_prefetch(&entries[later]);
			__builtin_prefetch(&settled[later / 64]);
		}
		ch_vertex vertex = start, below = CH_NO_VERTEX;
		struct ch_vertex_entry *entry =
		    vertex < blocks ? &entries[vertex] : &others[vertex - blocks];
		if (entry->is_unreached)
			continue;
		// A list may be millions long, so the way up is kept by turning its links round.
		while (!(settled[vertex / 64] >> vertex % 64 & 1)) {
			settled[vertex / 64] |= UINT64_C(1) << vertex % 64;
			ch_vertex above = entry->holder;
			entry->holder = below;
			below = vertex;
			vertex = above;
			entry = vertex < blocks ? &entries[vertex] : &others[vertex - blocks];
		}
		for (uint32_t class = entry->holder; below != CH_NO_VERTEX;) {
			entry = below < blocks ? &entries[below] : &others[below - blocks];
			struct last_class *last = &lasts[entry->arrival];
			if (last->source != class)
				change_source(&follower, entry->arrival, class);
			last->blocks += below < blocks;
			below = entry->holder;
			entry->holder = class = last->class;
		}
	}
	for (size_t i = 0; i < graph->arrivals.count; i++)
		ownership->classes.items[lasts[i].class].count += lasts[i].blocks;
	ch_map_release(&follower.classes);
}

struct ch_ownership *ch_own(struct ch_graph *graph, struct ch_names *names)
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
	follow_all(ownership, contested.members);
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
