#include "src/engine/leaks/groups.h"

#include "base/parallel.h"
#include "src/engine/leaks/components.h"
#include "src/engine/own/search.h"
#include "src/engine/own/slabs.h"

#include <stdatomic.h>
#include <string.h>

struct ch_grouper {
	struct ch_ownership *ownership;
	const struct ch_graph *graph;
	struct ch_subgraph unreached;
	struct ch_search *search;
	size_t grouped;
	bool *is_behind_stale_word; // by member
	uint32_t *classes;          // of direct leaks under the latest label, by type
};

static void mark_behind_stale_words(struct ch_grouper *grouper)
{
	const struct ch_subgraph *all = &grouper->unreached;
	bool *is_marked = grouper->is_behind_stale_word = ch_alloc(all->count, sizeof(bool));
	CH_ARRAY(uint32_t) waiting = {0};
	CH_FOR_EACH (word, &grouper->graph->stale_words) {
		if (ch_subgraph_has(all, word->edge.target))
			CH_PUSH(&waiting, ch_subgraph_index(all, word->edge.target));
	}
	while (waiting.count) {
		uint32_t vertex = waiting.items[--waiting.count];
		for (uint32_t edge = all->first[vertex];
		     !is_marked[vertex] && edge < all->first[vertex + 1]; edge++)
			CH_PUSH(&waiting, all->edges[edge].target);
		is_marked[vertex] = true;
	}
	CH_ARRAY_RELEASE(&waiting);
}

struct ch_grouper *ch_grouper_create(struct ch_ownership *ownership)
{
	struct ch_graph *graph = ownership->graph;
	if (graph->reached == graph->blocks->count)
		return NULL;
	struct ch_grouper *grouper = CH_NEW(struct ch_grouper);
	grouper->ownership = ownership;
	grouper->graph = graph;
	ch_subgraph_init(&grouper->unreached, graph);
	ch_subgraph_add_unreached(&grouper->unreached, graph, ownership->jobs);
	ch_subgraph_build(&grouper->unreached, graph, ownership->jobs);
	grouper->search = ch_search_create(ownership, &grouper->unreached);
	mark_behind_stale_words(grouper);
	return grouper;
}

static bool is_open(const struct ch_grouper *grouper, uint32_t vertex)
{
	return !ch_search_has(grouper->search, vertex) && !grouper->is_behind_stale_word[vertex];
}

bool ch_is_ungrouped(const struct ch_grouper *grouper, ch_block block)
{
	return ch_subgraph_has(&grouper->unreached, block) &&
	       is_open(grouper, ch_subgraph_index(&grouper->unreached, block));
}

void ch_add_ungrouped(const struct ch_grouper *grouper, struct ch_range range, ch_block_list *list)
{
	const struct ch_blocks *blocks = grouper->graph->blocks;
	for (size_t block = ch_blocks_after(blocks, range.start);
	     block < blocks->count && blocks->address[block] < range.end; block++) {
		if (ch_is_ungrouped(grouper, block))
			CH_PUSH(list, block);
	}
}

size_t ch_ungrouped_count(const struct ch_grouper *grouper)
{
	size_t count = 0;
	for (uint32_t vertex = 0; vertex < grouper->unreached.blocks; vertex++)
		count += is_open(grouper, vertex);
	return count;
}

static struct ch_owner_node *add_label(struct ch_grouper *grouper, const char *label)
{
	struct ch_owner_tree *tree = &grouper->ownership->tree;
	free(grouper->classes);
	grouper->classes = ch_alloc(grouper->graph->types.count, sizeof(*grouper->classes));
	struct ch_owner owner = {.kind = CH_OWNER_GROUP, .label = ch_names_add(tree->names, label)};
	return ch_owner_tree_add(tree, NULL, owner, (struct ch_origin){0});
}

static void start_group(struct ch_grouper *grouper, struct ch_owner_node *top, ch_block block,
                        enum ch_state state)
{
	const struct ch_graph *graph = grouper->graph;
	uint32_t number = ch_arrival_of(graph, block).type;
	const struct ch_block_type *type = &graph->types.items[number];
	uint32_t *class = &grouper->classes[number];
	if (!*class) {
		struct ch_owner group = {.kind = CH_OWNER_LEAK,
		                         .label = type->name ? type->name : type->class};
		struct ch_owner_node *node =
		    state == CH_STATE_REACHABLE
		        ? top
		        : ch_owner_tree_child(&grouper->ownership->tree, top, group);
		*class = ch_class_add(
		    grouper->ownership,
		    (struct ch_class){.position.node = node,
		                      .type = number,
		                      .state = state,
		                      .confidence = state == CH_STATE_UNKNOWN ? CH_CONFIDENCE_GUESS
		                                    : type->is_certain        ? CH_CONFIDENCE_DECLARED
		                                                              : CH_CONFIDENCE_INFERRED});
	}
	ch_search_start_at(grouper->search, ch_subgraph_index(&grouper->unreached, block), *class);
}

size_t ch_group_apart(struct ch_grouper *grouper, const char *label, const ch_block_list *blocks,
                      enum ch_state state)
{
	if (!blocks->count)
		return 0;
	size_t before = grouper->grouped;
	struct ch_owner_node *top = add_label(grouper, label);
	CH_FOR_EACH (block, blocks)
		start_group(grouper, top, *block, state);
	grouper->grouped = ch_search_run(grouper->search);
	return grouper->grouped - before;
}

// The part of a block's merit that each type gives, for the caller to free.
static uint64_t *merits_of_types(const struct ch_grouper *grouper)
{
	const struct ch_graph *graph = grouper->graph;
	uint64_t *merits = ch_alloc(graph->types.count, sizeof(*merits));
	CH_FOR_EACH (type, &graph->types) {
		const char *name =
		    ch_names_text(grouper->ownership->tree.names, type->name ? type->name : type->class);
		uint64_t kind = type->is_object                   ? 3 + !type->is_library
		                : type->name && !type->is_library ? 1
		                                                  : 2;
		merits[type - graph->types.items] =
		    kind << 60 | (uint16_t)ch_hash_bytes(name, strlen(name));
	}
	return merits;
}

// The block of a cycle that says most: an object of the user's before a container's part or text,
// then the one that the others hold least, and then the largest.
static uint64_t merit(const struct ch_grouper *grouper, const uint64_t *of_types, uint32_t vertex)
{
	const struct ch_graph *graph = grouper->graph;
	ch_vertex block = grouper->unreached.vertices[vertex];
	if (block >= graph->blocks->count)
		return 0;
	uint64_t looseness = CH_MIN(ch_search_strongest(grouper->search, vertex), CH_RANK_INTERIOR);
	return of_types[ch_arrival_of(graph, block).type] | looseness << 56 |
	       CH_MIN(ch_blocks_size(graph->blocks, block), UINT32_MAX) << 16;
}

// The slab of a piece that lives as long as its pool does, or NULL.
static const struct ch_cut_slab *keeping_slab(const struct ch_graph *graph, ch_vertex vertex)
{
	const struct ch_pieces *pieces = graph->pieces;
	if (!pieces || vertex >= pieces->blocks.count || pieces->kinds[vertex] == CH_PIECE_BLOCK ||
	    pieces->kinds[vertex] == CH_PIECE_HEAD)
		return NULL;
	const struct ch_cut_slab *slab = ch_slab_at(pieces, pieces->blocks.address[vertex]);
	return slab->pool->lifetime == CH_POOL_FREES_ALL || pieces->kinds[vertex] == CH_PIECE_REST
	           ? slab
	           : NULL;
}

// Objects often point back to their pool.
static bool leads_to_pool(const struct ch_graph *graph, ch_vertex source, ch_vertex target)
{
	return graph->pieces && target < graph->blocks->count &&
	       graph->pieces->kinds[target] == CH_PIECE_HEAD && keeping_slab(graph, source);
}

struct choice {
	const struct ch_grouper *grouper;
	uint32_t *targets;        // by edge; one that does not count leads back to its source
	uint32_t *component;      // by vertex
	_Atomic uint32_t *chosen; // by component: a vertex from 1, or HELD
	uint64_t *merits;         // by type
};

#define HELD UINT32_MAX

// The edges that count are among the vertices that are in no group yet, and not stale.
static void keep_holding_edges(void *context, size_t first, size_t end)
{
	const struct choice *choice = context;
	const struct ch_grouper *grouper = choice->grouper;
	const struct ch_subgraph all = grouper->unreached;
	const uint8_t *ranks = grouper->ownership->ranks;
	for (uint32_t vertex = first; vertex < end; vertex++) {
		const bool is_grouped = ch_search_has(grouper->search, vertex);
		for (uint32_t edge = all.first[vertex]; edge < all.first[vertex + 1]; edge++) {
			const uint32_t target = all.edges[edge].target;
			bool holds = !is_grouped && ranks[all.edges[edge].kind] != CH_RANK_STALE &&
			             !leads_to_pool(grouper->graph, all.vertices[vertex], all.vertices[target]);
			choice->targets[edge] = holds ? target : vertex;
		}
	}
}

static bool is_better(const struct choice *choice, uint32_t vertex, uint32_t other)
{
	uint64_t own = merit(choice->grouper, choice->merits, vertex),
	         others = merit(choice->grouper, choice->merits, other);
	return own != others ? own > others : vertex < other;
}

static void choose_in_components(void *context, size_t first, size_t end)
{
	const struct choice choice = *(const struct choice *)context;
	const uint32_t *rows = choice.grouper->unreached.first;
	for (uint32_t vertex = first; vertex < end; vertex++) {
		const uint32_t own = choice.component[vertex];
		for (uint32_t edge = rows[vertex]; edge < rows[vertex + 1]; edge++) {
			const uint32_t other = choice.component[choice.targets[edge]];
			if (other != own)
				atomic_store_explicit(&choice.chosen[other], HELD, memory_order_relaxed);
		}
		uint32_t best = atomic_load_explicit(&choice.chosen[own], memory_order_relaxed);
		while ((!best || (best != HELD && is_better(&choice, vertex, best - 1))) &&
		       !atomic_compare_exchange_weak(&choice.chosen[own], &best, vertex + 1))
			continue;
	}
}

static void choose_direct(const struct ch_grouper *grouper, ch_block_list *direct)
{
	const struct ch_subgraph *all = &grouper->unreached;
	const unsigned jobs = grouper->ownership->jobs;
	struct choice choice = {.grouper = grouper,
	                        .targets = ch_alloc_column(all->first[all->count], sizeof(uint32_t)),
	                        .merits = merits_of_types(grouper)};
	ch_parallel_stretches(jobs, all->count, keep_holding_edges, &choice);
	choice.component = ch_components(all->count, all->first, choice.targets, jobs);
	choice.chosen = ch_alloc_column_now(jobs, all->count, sizeof(*choice.chosen));
	ch_parallel_stretches(jobs, all->count, choose_in_components, &choice);
	for (uint32_t vertex = 0; vertex < all->blocks; vertex++) {
		if (choice.chosen[choice.component[vertex]] == vertex + 1 && is_open(grouper, vertex))
			CH_PUSH(direct, all->vertices[vertex]);
	}
	free(choice.targets);
	free(choice.component);
	free(choice.chosen);
	free(choice.merits);
}

static void group_behind_stale_words(struct ch_grouper *grouper)
{
	struct ch_ownership *ownership = grouper->ownership;
	const struct ch_subgraph *all = &grouper->unreached;
	CH_FOR_EACH (word, &grouper->graph->stale_words) {
		struct ch_edge edge = word->edge;
		if (!ch_subgraph_has(all, edge.target) ||
		    ch_search_has(grouper->search, ch_subgraph_index(all, edge.target)))
			continue;
		uint32_t class = ch_class_after(ownership, ch_class_number(ownership, edge.source),
		                                edge.kind, ch_arrival_of(grouper->graph, edge.target).type);
		ch_search_start_at(grouper->search, ch_subgraph_index(all, edge.target), class);
		if (ownership->winners) {
			ownership->winners[edge.target].source = edge.source;
			ownership->winners[edge.target].reference = word->reference;
		}
	}
	grouper->grouped = ch_search_run(grouper->search);
	memset(grouper->is_behind_stale_word, 0, all->count);
}

// 0 while the vertex has none.
static uint32_t class_so_far(const struct ch_grouper *grouper, ch_vertex vertex)
{
	if (!ch_subgraph_has(&grouper->unreached, vertex))
		return ch_class_number(grouper->ownership, vertex);
	uint32_t member = ch_subgraph_index(&grouper->unreached, vertex);
	return ch_search_has(grouper->search, member) ? ch_search_class(grouper->search, member) : 0;
}

// Where the unreferenced pieces of the slab go. It has no node while the slab's owner is not known.
static struct ch_class class_in_slab(struct ch_grouper *grouper, const struct ch_cut_slab *slab)
{
	struct ch_ownership *ownership = grouper->ownership;
	ch_vertex anchor = ch_anchor_of(grouper->graph, slab);
	uint32_t number = anchor == CH_NO_VERTEX ? 0 : class_so_far(grouper, anchor);
	if (anchor != CH_NO_VERTEX && !number)
		return (struct ch_class){0};
	struct ch_class above =
	    number ? ownership->classes.items[number] : ch_class_of_pool(ownership, slab->pool);
	CH_AUTO_FREE char *label = ch_format("(unreferenced in %s)", slab->pool->name);
	struct ch_owner step = {.kind = CH_OWNER_MEMORY,
	                        .label = ch_names_add_safe(ownership->tree.names, label)};
	return (struct ch_class){
	    .position.node = ch_owner_tree_child(&ownership->tree, above.position.node, step),
	    .state = above.state == CH_STATE_LEAKED ? CH_STATE_LEAKED_INDIRECT : above.state,
	    .confidence = CH_MIN(above.confidence, CH_CONFIDENCE_INFERRED)};
}

// Groups the listed pieces whose slabs have owners by now. The list keeps those that must wait, and
// the blocks that no pool keeps are moved to `others`.
static void group_in_pools(struct ch_grouper *grouper, ch_block_list *blocks, ch_block_list *others)
{
	const struct ch_cut_slab *last = NULL;
	struct ch_class class = {0};
	size_t waiting = 0;
	CH_FOR_EACH (block, blocks) {
		const struct ch_cut_slab *slab = keeping_slab(grouper->graph, *block);
		if (slab && slab != last)
			class = class_in_slab(grouper, last = slab);
		class.type = ch_arrival_of(grouper->graph, *block).type;
		if (!slab)
			CH_PUSH(others, *block);
		else if (!class.position.node)
			blocks->items[waiting++] = *block;
		else
			ch_search_start_at(grouper->search, ch_subgraph_index(&grouper->unreached, *block),
			                   ch_class_add(grouper->ownership, class));
	}
	blocks->count = waiting;
	grouper->grouped = ch_search_run(grouper->search);
}

static void group_direct(struct ch_grouper *grouper, const char *label, ch_block_list *direct,
                         enum ch_state state)
{
	if (!grouper->graph->pieces) {
		ch_group_apart(grouper, label, direct, state);
		return;
	}
	ch_block_list leaks = {0};
	group_in_pools(grouper, direct, &leaks);
	ch_group_apart(grouper, label, &leaks, state);
	group_in_pools(grouper, direct, &leaks);
	ch_group_apart(grouper, label, direct, state);
	CH_ARRAY_RELEASE(&leaks);
}

void ch_group_leaks(struct ch_grouper *grouper, bool are_leaks)
{
	const char *label = are_leaks ? "(leaked)" : "(unreached)";
	enum ch_state state = are_leaks ? CH_STATE_LEAKED : CH_STATE_UNKNOWN;
	ch_block_list direct = {0};
	choose_direct(grouper, &direct);
	group_direct(grouper, label, &direct, state);
	group_behind_stale_words(grouper);
	// What only an object in a grouped pool held, or a stale word in a leak.
	direct.count = 0;
	if (grouper->grouped < grouper->unreached.blocks)
		ch_add_ungrouped(grouper, (struct ch_range){0, UINT64_MAX}, &direct);
	group_direct(grouper, label, &direct, state);
	CH_ARRAY_RELEASE(&direct);
	ch_search_finish(grouper->search);
	ch_subgraph_release(&grouper->unreached);
	free(grouper->classes);
	free(grouper->is_behind_stale_word);
	free(grouper);
}
