// Three things are learnt, each from sums.
//
// A list's head is as strong as the chain that it starts, and the way back to it only refers.
// A chain that has some elements of a type, where another has them all, is as weak as one pointer:
// an LRU list beside a hash table. And a plain member borrows when its targets are mostly in a
// chain, a table or a container, or when many of its instances point at one block.
#include "src/engine/own/ranks.h"

#include "src/engine/own/contests.h"

enum {
	FEWEST_ELEMENTS = 8,
	FEWEST_POINTERS = 4
};

struct chain_stats {
	uint64_t length;   // the forward pointers, one for each element
	enum ch_rank rank; // of its links; CH_RANK_NONE unless one leads to its like
	bool is_partial;
	bool is_tied; // it has all the blocks of its type, and so has another
};

static bool is_nearly(uint64_t part, uint64_t whole)
{
	return 10 * part >= 9 * whole;
}

static void count_blocks(const struct ch_graph *graph, struct ch_map *by_name)
{
	CH_AUTO_FREE uint64_t *by_arrival = ch_alloc(graph->arrivals.count, sizeof(*by_arrival));
	for (size_t block = 0; block < graph->blocks->count; block++)
		by_arrival[graph->entries[block].arrival] += !graph->entries[block].is_unreached;
	for (size_t i = 0; i < graph->arrivals.count; i++) {
		ch_name name = graph->types.items[graph->arrivals.items[i].type].name;
		if (name && by_arrival[i])
			ch_map_at(by_name, name)->number += by_arrival[i];
	}
}

static void compare_chains(const struct ch_graph *graph, struct chain_stats *chains)
{
	CH_AUTO_MAP longest = {0};
	for (size_t i = 0; i < graph->chains.count; i++) {
		if (chains[i].rank == CH_RANK_NONE || !chains[i].length)
			continue;
		union ch_value *most = ch_map_at(&longest, graph->chains.items[i].type);
		most->number = CH_MAX(most->number, chains[i].length);
	}
	CH_AUTO_MAP blocks = {0};
	if (longest.count)
		count_blocks(graph, &blocks);
	CH_AUTO_MAP complete = {0}; // how many chains, by type and rank
	for (size_t i = 0; i < graph->chains.count; i++) {
		uint64_t most = ch_map_get(&longest, graph->chains.items[i].type).number;
		uint64_t all = ch_map_get(&blocks, graph->chains.items[i].type).number;
		chains[i].is_partial = chains[i].rank != CH_RANK_NONE && all >= FEWEST_ELEMENTS &&
		                       is_nearly(most, all) &&
		                       !is_nearly(chains[i].length, CH_MIN(most, all));
		chains[i].is_tied = chains[i].rank != CH_RANK_NONE && all >= FEWEST_ELEMENTS &&
		                    is_nearly(chains[i].length, all);
		ch_map_at(&complete, ch_key_pair(graph->chains.items[i].type, chains[i].rank))->number +=
		    chains[i].is_tied;
	}
	for (size_t i = 0; i < graph->chains.count; i++) {
		uint64_t key = ch_key_pair(graph->chains.items[i].type, chains[i].rank);
		chains[i].is_tied &= ch_map_get(&complete, key).number > 1;
	}
}

static struct chain_stats *weigh_chains(const struct ch_graph *graph)
{
	struct chain_stats *chains = ch_alloc(graph->chains.count, sizeof(*chains));
	for (size_t i = 0; i < graph->chains.count; i++)
		chains[i].rank = graph->chains.items[i].is_certain ? CH_RANK_COLLECTION : CH_RANK_NONE;
	for (size_t i = 1; i < graph->kinds.count; i++) {
		const struct ch_edge_kind *kind = &graph->kinds.items[i];
		uint64_t count = graph->counts.items[i].all;
		if (!kind->chain || kind->rank > CH_RANK_POINTER || !count)
			continue;
		struct chain_stats *chain = &chains[kind->chain - 1];
		chain->length += count;
		if (kind->is_embedded && kind->continues)
			chain->rank = CH_MIN(chain->rank, kind->rank);
	}
	compare_chains(graph, chains);
	return chains;
}

static enum ch_rank rank_in_chain(const struct ch_edge_kind *kind, const struct chain_stats *chains)
{
	if (!kind->chain || kind->rank > CH_RANK_POINTER || kind->rank <= CH_RANK_SHARED)
		return kind->rank;
	const struct chain_stats *chain = &chains[kind->chain - 1];
	if (chain->is_partial)
		return CH_RANK_POINTER;
	if (!kind->is_embedded || kind->continues)
		return kind->rank;
	if (chain->rank != CH_RANK_NONE)
		return CH_MIN(chain->rank, kind->rank);
	if (!kind->is_link || kind->from_outside)
		return kind->rank;
	bool leaves_element = kind->source_chain && chains[kind->source_chain - 1].rank != CH_RANK_NONE;
	return leaves_element ? CH_RANK_REFERENCE : CH_RANK_POINTER;
}

// The same member behaves alike wherever it lies. Returns, by kind, its number from 1; or 0 for an
// edge that is no plain pointer.
static uint32_t *number_members(const struct ch_graph *graph, const uint8_t *ranks, size_t *count)
{
	uint32_t *members = ch_alloc(graph->kinds.count, sizeof(*members));
	CH_AUTO_MAP numbers = {0};
	for (size_t i = 1; i < graph->kinds.count; i++) {
		const struct ch_edge_kind *kind = &graph->kinds.items[i];
		if (!kind->is_plain || ranks[i] < CH_RANK_COLLECTION)
			continue;
		union ch_value *known = ch_map_at(&numbers, ch_key_pair(kind->member, kind->levels));
		members[i] = known->number = known->number ? known->number : numbers.count;
	}
	*count = numbers.count + 1;
	return members;
}

static void learn_members(const struct ch_graph *graph, const struct ch_subgraph *contested,
                          uint8_t *ranks, unsigned jobs)
{
	size_t count;
	CH_AUTO_FREE uint32_t *members = number_members(graph, ranks, &count);
	CH_AUTO_FREE struct ch_member_stats *stats = ch_alloc(count, sizeof(*stats));
	for (size_t i = 1; i < graph->kinds.count; i++) {
		stats[members[i]].all += graph->counts.items[i].all;
		stats[members[i]].borrowed += graph->counts.items[i].left_out;
	}
	ch_count_contests(&(struct ch_contests){graph, contested, ranks, members, count}, jobs, stats);
	for (size_t i = 1; i < graph->kinds.count; i++) {
		struct ch_member_stats seen = stats[members[i]];
		if (!members[i] || seen.all < FEWEST_POINTERS)
			continue;
		// A table of all there are, of which only some are in a chain, such as a run queue.
		uint64_t alone = seen.all - CH_MIN(seen.borrowed + seen.shared, seen.all);
		if (ranks[i] == CH_RANK_COLLECTION && 10 * alone >= seen.all && seen.chained)
			ranks[i] = CH_RANK_SHARED;
		else if (2 * seen.borrowed >= seen.all)
			ranks[i] = CH_RANK_REFERENCE;
	}
}

uint8_t *ch_learn_ranks(const struct ch_graph *graph, const struct ch_subgraph *contested,
                        bool *is_tied, unsigned jobs)
{
	uint8_t *ranks = ch_alloc(graph->kinds.count, sizeof(*ranks));
	CH_AUTO_FREE struct chain_stats *chains = weigh_chains(graph);
	for (size_t i = 0; i < graph->kinds.count; i++) {
		const struct ch_edge_kind *kind = &graph->kinds.items[i];
		ranks[i] = rank_in_chain(kind, chains);
		is_tied[i] = kind->chain && chains[kind->chain - 1].is_tied && ranks[i] > CH_RANK_SHARED;
	}
	learn_members(graph, contested, ranks, jobs);
	return ranks;
}
