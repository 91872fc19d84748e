// The SEMI-NCA algorithm: Lengauer and Tarjan's semidominators with path compression, and then each
// dominator as a nearest common ancestor. Jump pointers keep that step to O(N log N) on any graph.
//
// A depth-first search numbers the blocks; all later steps work on those numbers, in flat columns,
// and nothing recurses. Number 1 stands for the roots, and 0 for none. On a large graph the time
// goes on cache misses, so each step keeps together what it reads, and fetches it ahead.
#include "src/query/dominators.h"

#include <string.h>

enum {
	ROOTS = 1,
	AHEAD = 16,
};

struct arc {
	uint32_t from, to;
};

// In the forest of the numbers that are done.
struct link {
	uint32_t ancestor;
	uint32_t lowest; // semidominator on the way there
};

struct jump {
	uint32_t depth, ancestor;
};

struct solver {
	const struct ch_edges *edges;
	size_t block_count;
	uint32_t count;     // the last number given
	uint32_t reachable; // the last number that the roots reach
	uint32_t *number;   // by source
	struct arc *arcs;   // room for one for each edge

	// By number.
	uint32_t *source;
	uint32_t *parent; // in the search; at last the dominator
	uint32_t *semi;
	uint32_t *first, *predecessors; // those with higher numbers, in compressed sparse rows
};

static void *new_column(const struct solver *solver, size_t size)
{
	return ch_alloc_column(solver->block_count + 4, size);
}

static bool has_bit(const uint64_t *bits, uint32_t index)
{
	return bits[index / 64] >> index % 64 & 1;
}

// The stack has arcs from a number to a source. `seen` fits in a cache where `number` does not.
static void search_from(struct solver *solver, struct arc start, uint64_t *seen)
{
	const struct ch_edges *edges = solver->edges;
	struct arc *stack = solver->arcs, *top = stack;
	for (*top++ = start; top > stack;) {
		struct arc arc = *--top;
		if (has_bit(seen, arc.to))
			continue;
		seen[arc.to / 64] |= UINT64_C(1) << arc.to % 64;
		uint32_t number = solver->number[arc.to] = ++solver->count;
		solver->source[number] = arc.to;
		solver->parent[number] = solver->semi[number] = arc.from;
		for (size_t edge = edges->first[arc.to + 1]; edge-- > edges->first[arc.to];) {
			ch_block target = edges->target[edge];
			if (has_bit(seen, target) || ch_edge_is_weak(edges, edge))
				continue;
			__builtin_prefetch(&edges->first[target]);
			__builtin_prefetch(&solver->number[target], 1);
			*top++ = (struct arc){number, target};
		}
		if (top - stack >= 2)
			__builtin_prefetch(&edges->target[edges->first[top[-2].to]]);
	}
}

// Owning edges form a forest, so the roots and the heads of leaks together reach every block.
static void search(struct solver *solver)
{
	CH_AUTO_FREE uint64_t *seen = ch_alloc_column(solver->block_count / 64 + 1, sizeof(*seen));
	search_from(solver, (struct arc){0, solver->block_count}, seen);
	solver->reachable = solver->count;
	for (size_t block = 0; block < solver->block_count; block++) {
		if (solver->edges->owning_edge[block] != UINT32_MAX)
			continue;
		search_from(solver, (struct arc){ROOTS, block}, seen);
		if (solver->number[block] > solver->reachable)
			solver->semi[solver->number[block]] = ROOTS;
	}
}

// An edge from a lower number is a candidate for the semidominator as it is. The others are put in
// `arcs`, and counted in `first`. Returns how many those are.
static size_t sort_out_edges(struct solver *solver)
{
	const struct ch_edges *edges = solver->edges;
	size_t count = 0;
	for (size_t source = 0; source <= solver->block_count; source++) {
		uint32_t from = solver->number[source];
		for (size_t edge = edges->first[source]; edge < edges->first[source + 1]; edge++) {
			if (edge + AHEAD < edges->count)
				__builtin_prefetch(&solver->number[edges->target[edge + AHEAD]]);
			uint32_t to = solver->number[edges->target[edge]];
			solver->arcs[count] = (struct arc){from, to};
			// An edge to the next number is the one that the search took.
			count += to != from + 1 && !ch_edge_is_weak(edges, edge) &&
			         (from <= solver->reachable || to > solver->reachable);
		}
	}
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		struct arc arc = solver->arcs[i], later = solver->arcs[CH_MIN(i + AHEAD, count - 1)];
		__builtin_prefetch(&(later.from < later.to ? solver->semi : solver->first)[later.to], 1);
		if (arc.from < arc.to) {
			solver->semi[arc.to] = CH_MIN(solver->semi[arc.to], arc.from);
		} else {
			solver->first[arc.to]++;
			solver->arcs[kept++] = arc;
		}
	}
	return kept;
}

static void list_predecessors(struct solver *solver, size_t count)
{
	uint32_t *first = solver->first;
	const struct arc *arcs = solver->arcs;
	for (size_t number = 1; number <= solver->count + 1; number++)
		first[number] += first[number - 1];
	for (size_t i = 0; i < count; i++) {
		if (i + AHEAD < count) {
			__builtin_prefetch(&first[arcs[i + AHEAD].to], 1);
			__builtin_prefetch(&solver->predecessors[first[arcs[i + AHEAD / 2].to] - 1], 1);
		}
		solver->predecessors[--first[arcs[i].to]] = arcs[i].from;
	}
}

// The lowest semidominator on the way up from `start` through the numbers above `limit`, which are
// the ones that are done. The climb turns its links around to find its way back.
static uint32_t evaluate(struct link *links, uint32_t start, uint32_t limit)
{
	uint32_t at = start, below = 0;
	while (links[at].ancestor > limit) {
		uint32_t above = links[at].ancestor;
		links[at].ancestor = below;
		below = at;
		at = above;
	}
	while (below) {
		uint32_t next = links[below].ancestor;
		links[below] =
		    (struct link){links[at].ancestor, CH_MIN(links[below].lowest, links[at].lowest)};
		at = below;
		below = next;
	}
	return links[start].lowest;
}

static void find_semidominators(struct solver *solver)
{
	CH_AUTO_FREE struct link *links = new_column(solver, sizeof(*links));
	const uint32_t *predecessors = solver->predecessors;
	for (uint32_t number = solver->count; number > ROOTS; number--) {
		uint32_t semi = solver->semi[number];
		for (size_t i = solver->first[number + 1]; i-- > solver->first[number];) {
			if (i >= AHEAD) {
				__builtin_prefetch(&links[predecessors[i - AHEAD]]);
				__builtin_prefetch(&links[links[predecessors[i - AHEAD / 2]].ancestor]);
			}
			if (semi > ROOTS && predecessors[i] > number) {
				uint32_t candidate = evaluate(links, predecessors[i], number);
				semi = CH_MIN(semi, candidate);
			}
		}
		solver->semi[number] = semi;
		links[number] = (struct link){solver->parent[number], semi};
	}
}

// A number's dominator is the first of its parent's, or that itself, that is not above its
// semidominator. Each jump is to a parent, or as far as the parent's next two together.
static void find_dominators(struct solver *solver)
{
	uint32_t *dominator = solver->parent;
	CH_AUTO_FREE struct jump *jumps = new_column(solver, sizeof(*jumps));
	jumps[ROOTS].ancestor = ROOTS;
	for (uint32_t number = ROOTS + 1; number <= solver->count; number++) {
		uint32_t at = dominator[number], semi = solver->semi[number];
		while (at > semi)
			at = jumps[at].ancestor >= semi ? jumps[at].ancestor : dominator[at];
		dominator[number] = at;
		struct jump near = jumps[at], far = jumps[near.ancestor];
		bool are_equal = near.depth - far.depth == far.depth - jumps[far.ancestor].depth;
		jumps[number] = (struct jump){near.depth + 1, are_equal ? far.ancestor : at};
	}
}

struct ch_dominators *ch_dominators_create(const struct ch_snapshot *snapshot)
{
	struct solver solver = {.edges = &snapshot->edges, .block_count = snapshot->live.count};
	solver.number = new_column(&solver, sizeof(uint32_t));
	solver.source = new_column(&solver, sizeof(uint32_t));
	solver.arcs = ch_alloc_column(snapshot->edges.count + 1, sizeof(*solver.arcs));
	CH_AUTO_FREE uint32_t *parent = solver.parent = new_column(&solver, sizeof(uint32_t));
	CH_AUTO_FREE uint32_t *semi = solver.semi = new_column(&solver, sizeof(uint32_t));
	search(&solver);

	solver.first = new_column(&solver, sizeof(uint32_t));
	size_t count = sort_out_edges(&solver);
	solver.predecessors = ch_alloc_column(count, sizeof(uint32_t));
	list_predecessors(&solver, count);
	free(solver.arcs);
	find_semidominators(&solver);
	free(solver.first);
	free(solver.predecessors);
	find_dominators(&solver);

	// Two columns that have served take the result.
	struct ch_dominators *result = CH_NEW(struct ch_dominators);
	*result = (struct ch_dominators){.parent = solver.number, .order = solver.source};
	solver.source[ROOTS] = CH_NO_BLOCK;
	for (uint32_t number = ROOTS + 1; number <= solver.count; number++)
		result->parent[solver.source[number]] = solver.source[parent[number]];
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
