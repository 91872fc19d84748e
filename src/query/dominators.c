// Lengauer and Tarjan's algorithm with path compression, O(E log N) on any graph. A depth-first
// search numbers the blocks; all later steps work on those numbers, in flat columns, and nothing
// recurses. Number 1 stands for the roots, and 0 for none.
#include "src/query/dominators.h"

#include <string.h>

enum {
	ROOTS = 1
};

struct solver {
	const struct ch_edges *edges;
	size_t block_count;
	uint32_t count;     // the last number given
	uint32_t reachable; // the last number that the roots reach
	uint32_t *number;   // by source

	// By number.
	uint32_t *source;
	uint32_t *parent;               // in the search; later the ancestor in the linked forest
	uint32_t *first, *predecessors; // in compressed sparse rows
	uint32_t *semi, *best, *dominator;
};

static uint32_t *new_column(const struct solver *solver)
{
	return ch_alloc_column(solver->block_count + 4, sizeof(uint32_t));
}

static uint32_t visit(struct solver *solver, uint32_t source, uint32_t parent, uint32_t *next_edge)
{
	uint32_t number = solver->number[source] = ++solver->count;
	solver->source[number] = source;
	solver->parent[number] = parent;
	next_edge[number] = solver->edges->first[source];
	return number;
}

// The chain of parents serves as the stack.
static void search_from(struct solver *solver, uint32_t start, uint32_t parent, uint32_t *next_edge)
{
	const struct ch_edges *edges = solver->edges;
	for (uint32_t at = visit(solver, start, parent, next_edge); at != parent;) {
		if (next_edge[at] == edges->first[solver->source[at] + 1]) {
			at = solver->parent[at];
			continue;
		}
		ch_block target = edges->target[next_edge[at]++];
		if (!solver->number[target])
			at = visit(solver, target, at, next_edge);
	}
}

static bool is_leak_head(const struct solver *solver, uint32_t number)
{
	return number > solver->reachable &&
	       solver->edges->owning_edge[solver->source[number]] == UINT32_MAX;
}

// Owning edges form a forest, so the roots and the heads together reach every block.
static void search(struct solver *solver)
{
	CH_AUTO_FREE uint32_t *next_edge = new_column(solver);
	search_from(solver, solver->block_count, 0, next_edge);
	solver->reachable = solver->count;
	for (size_t block = 0; block < solver->block_count; block++) {
		if (!solver->number[block] && solver->edges->owning_edge[block] == UINT32_MAX)
			search_from(solver, block, ROOTS, next_edge);
	}
}

// Counts each number's predecessors or, once `first` holds where their lists end, stores them.
static void pass_over_edges(struct solver *solver, bool stores)
{
	const struct ch_edges *edges = solver->edges;
	for (size_t source = 0; source <= solver->block_count; source++) {
		uint32_t from = solver->number[source];
		for (size_t edge = edges->first[source]; edge < edges->first[source + 1]; edge++) {
			uint32_t to = solver->number[edges->target[edge]];
			if (from > solver->reachable && to <= solver->reachable)
				continue;
			if (stores)
				solver->predecessors[--solver->first[to]] = from;
			else
				solver->first[to]++;
		}
	}
}

static void reverse_edges(struct solver *solver)
{
	pass_over_edges(solver, false);
	for (size_t number = 1; number <= solver->count + 1; number++)
		solver->first[number] += solver->first[number - 1];
	pass_over_edges(solver, true);
}

// The number with the lowest semidominator on the way up from `start` through the numbers above
// `limit`, which are the linked ones. The climb turns its links around to find its way back.
static uint32_t evaluate(struct solver *solver, uint32_t start, uint32_t limit)
{
	if (start <= limit)
		return start;
	uint32_t *ancestor = solver->parent, *best = solver->best;
	uint32_t at = start, below = 0;
	while (ancestor[at] > limit) {
		uint32_t above = ancestor[at];
		ancestor[at] = below;
		below = at;
		at = above;
	}
	while (below) {
		uint32_t next = ancestor[below];
		if (solver->semi[best[at]] < solver->semi[best[below]])
			best[below] = best[at];
		ancestor[below] = ancestor[at];
		at = below;
		below = next;
	}
	return best[start];
}

static void solve(struct solver *solver)
{
	uint32_t *semi = solver->semi, *dominator = solver->dominator;
	// The numbers that wait on each semidominator, chained through `dominator`.
	CH_AUTO_FREE uint32_t *waiting = new_column(solver);
	for (uint32_t number = ROOTS; number <= solver->count; number++)
		semi[number] = solver->best[number] = number;

	for (uint32_t number = solver->count; number >= ROOTS; number--) {
		for (uint32_t waiter = waiting[number], next; waiter; waiter = next) {
			next = dominator[waiter];
			uint32_t lowest = evaluate(solver, waiter, number);
			dominator[waiter] = semi[lowest] < number ? lowest : number;
		}
		if (number == ROOTS)
			break;
		if (is_leak_head(solver, number))
			semi[number] = ROOTS;
		for (size_t i = solver->first[number]; i < solver->first[number + 1]; i++) {
			uint32_t candidate = semi[evaluate(solver, solver->predecessors[i], number)];
			semi[number] = CH_MIN(semi[number], candidate);
		}
		dominator[number] = waiting[semi[number]];
		waiting[semi[number]] = number;
	}
	for (uint32_t number = ROOTS + 1; number <= solver->count; number++) {
		if (dominator[number] != semi[number])
			dominator[number] = dominator[dominator[number]];
	}
}

struct ch_dominators *ch_dominators_create(const struct ch_snapshot *snapshot)
{
	struct solver solver = {.edges = &snapshot->edges, .block_count = snapshot->live.count};
	solver.number = new_column(&solver);
	solver.source = new_column(&solver);
	CH_AUTO_FREE uint32_t *parent = solver.parent = new_column(&solver);
	search(&solver);

	CH_AUTO_FREE uint32_t *first = solver.first = new_column(&solver);
	CH_AUTO_FREE uint32_t *predecessors = solver.predecessors =
	    ch_alloc_column(snapshot->edges.count, sizeof(uint32_t));
	reverse_edges(&solver);

	CH_AUTO_FREE uint32_t *semi = solver.semi = new_column(&solver);
	CH_AUTO_FREE uint32_t *best = solver.best = new_column(&solver);
	CH_AUTO_FREE uint32_t *dominator = solver.dominator = new_column(&solver);
	solve(&solver);

	// Two columns that have served take the result.
	struct ch_dominators *result = CH_NEW(struct ch_dominators);
	*result = (struct ch_dominators){.parent = solver.number, .order = solver.source};
	solver.source[ROOTS] = CH_NO_BLOCK;
	for (uint32_t number = ROOTS + 1; number <= solver.count; number++)
		result->parent[solver.source[number]] = solver.source[dominator[number]];
	memmove(result->order, solver.source + ROOTS + 1, solver.block_count * sizeof(ch_block));
	return result;
}

void ch_dominators_destroy(struct ch_dominators *dominators)
{
	if (!dominators)
		return;
	free(dominators->parent);
	free(dominators->order);
	free(dominators);
}

struct ch_tally ch_dominators_retained(const struct ch_dominators *dominators,
                                       const struct ch_blocks *blocks, bool *chosen)
{
	struct ch_tally retained = {0};
	for (size_t i = 0; i < blocks->count; i++) {
		ch_block block = dominators->order[i], parent = dominators->parent[block];
		chosen[block] |= parent != CH_NO_BLOCK && chosen[parent];
		if (chosen[block])
			ch_tally_add(&retained, (struct ch_tally){1, ch_blocks_size(blocks, block)});
	}
	return retained;
}
