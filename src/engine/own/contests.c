#include "src/engine/own/contests.h"

#include "base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
	AHEAD = 32,
	// A target's state has its strongest rank, two flags, and its leader: the lowest member among
	// its strongest edges. Edges that are no plain pointers count as the highest.
	RANK_BITS = 15,
	HAS_RIVAL = 16, // another member is among those edges
	HAS_SEEN_LEADER = 32,
	LEADER_SHIFT = 6,
	NO_MEMBER = UINT32_MAX >> LEADER_SHIFT
};

static size_t edge_count(const struct ch_subgraph *subgraph)
{
	return subgraph->first[subgraph->count];
}

// 0 if it is not in the subgraph. Most vertices have no better edge than their first, so starting
// from that spares the threads most of their atomic writes.
static uint32_t first_kind(const struct ch_graph *graph, const struct ch_subgraph *subgraph,
                           uint32_t member)
{
	const struct ch_vertex_entry entry = *ch_entry(graph, subgraph->vertices[member]);
	return entry.holder != CH_NO_VERTEX && ch_subgraph_has(subgraph, entry.holder)
	           ? graph->arrivals.items[entry.arrival].kind
	           : 0;
}

struct ranking {
	const struct ch_graph *graph;
	const struct ch_subgraph *subgraph;
	const struct ch_row_edge *edges;
	const uint8_t *ranks;
	uint8_t *strongest;
};

static void rank_by_first_edges(void *context, size_t first, size_t end)
{
	const struct ranking ranking = *(const struct ranking *)context;
	for (size_t i = first; i < end; i++)
		ranking.strongest[i] = ranking.ranks[first_kind(ranking.graph, ranking.subgraph, i)];
}

static void rank_targets(void *context, size_t first, size_t end)
{
	const struct ranking ranking = *(const struct ranking *)context;
	for (size_t edge = first; edge < end; edge++) {
		__builtin_prefetch(&ranking.strongest[ranking.edges[CH_MIN(edge + AHEAD, end - 1)].target]);
		uint8_t *place = &ranking.strongest[ranking.edges[edge].target];
		uint8_t rank = ranking.ranks[ranking.edges[edge].kind];
		uint8_t known = __atomic_load_n(place, __ATOMIC_RELAXED);
		while (rank < known && !__atomic_compare_exchange_n(place, &known, rank, true,
		                                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
			continue;
	}
}

uint8_t *ch_strongest_ranks(const struct ch_graph *graph, const struct ch_subgraph *subgraph,
                            const uint8_t *ranks, unsigned jobs)
{
	struct ranking ranking = {graph, subgraph, subgraph->edges, ranks,
	                          ch_alloc_column(subgraph->count, 1)};
	ch_parallel_stretches(jobs, subgraph->count, rank_by_first_edges, &ranking);
	ch_parallel_stretches(jobs, edge_count(subgraph), rank_targets, &ranking);
	return ranking.strongest;
}

struct counting {
	struct ch_contests contests;
	_Atomic uint32_t *states; // by target; 0 while no edge has been seen
	pthread_mutex_t lock;     // for the rest
	struct ch_member_stats *stats;
	struct ch_map repeats; // by target and member, for those that do not lead
};

static uint32_t with_edge(uint32_t state, uint32_t rank, uint32_t member)
{
	uint32_t leader = state >> LEADER_SHIFT;
	if (!state || rank < (state & RANK_BITS))
		return member << LEADER_SHIFT | rank;
	if (rank > (state & RANK_BITS) || member == leader)
		return state;
	return CH_MIN(leader, member) << LEADER_SHIFT | HAS_RIVAL | rank;
}

static void lead_by_first_edges(void *context, size_t first, size_t end)
{
	const struct counting *counting = context;
	const struct ch_contests contests = counting->contests;
	for (size_t i = first; i < end; i++) {
		uint32_t kind = first_kind(contests.graph, contests.contested, i);
		uint32_t member = contests.members[kind] ? contests.members[kind] : NO_MEMBER;
		atomic_store_explicit(&counting->states[i],
		                      kind ? with_edge(0, contests.ranks[kind], member) : 0,
		                      memory_order_relaxed);
	}
}

static void find_leaders(void *context, size_t first, size_t end)
{
	const struct counting *counting = context;
	const struct ch_contests contests = counting->contests;
	const struct ch_row_edge *edges = contests.contested->edges;
	_Atomic uint32_t *states = counting->states;
	for (size_t edge = first; edge < end; edge++) {
		__builtin_prefetch(&states[edges[CH_MIN(edge + AHEAD, end - 1)].target]);
		uint32_t kind = edges[edge].kind, member = contests.members[kind];
		uint32_t state = atomic_load_explicit(&states[edges[edge].target], memory_order_relaxed),
		         next;
		do
			next = with_edge(state, contests.ranks[kind], member ? member : NO_MEMBER);
		while (next != state &&
		       !atomic_compare_exchange_weak(&states[edges[edge].target], &state, next));
	}
}

// What one stretch of edges has found.
struct findings {
	struct ch_member_stats *stats;
	CH_ARRAY(uint64_t) followers; // the targets and members of single pointers that do not lead
};

static void add_findings(struct counting *counting, const struct findings *found)
{
	struct ch_member_stats *stats = counting->stats;
	pthread_mutex_lock(&counting->lock);
	for (size_t i = 0; i < counting->contests.member_count; i++) {
		stats[i].borrowed += found->stats[i].borrowed;
		stats[i].chained += found->stats[i].chained;
		stats[i].shared += found->stats[i].shared;
	}
	CH_FOR_EACH (key, &found->followers) {
		bool is_repeat = !ch_map_add(&counting->repeats, *key);
		stats[(uint32_t)*key].borrowed += is_repeat;
		stats[(uint32_t)*key].shared += !is_repeat && counting->states[*key >> 32] & HAS_RIVAL;
	}
	pthread_mutex_unlock(&counting->lock);
}

static void count_edges(void *context, size_t first, size_t end)
{
	struct counting *counting = context;
	const struct ch_contests contests = counting->contests;
	const struct ch_row_edge *edges = contests.contested->edges;
	const struct ch_edge_kind *kinds = contests.graph->kinds.items;
	_Atomic uint32_t *states = counting->states;
	struct findings found = {.stats = ch_alloc(contests.member_count, sizeof(*found.stats))};
	for (size_t edge = first; edge < end; edge++) {
		__builtin_prefetch(&states[edges[CH_MIN(edge + AHEAD, end - 1)].target]);
		uint32_t target = edges[edge].target, kind = edges[edge].kind;
		uint32_t member = contests.members[kind], rank = contests.ranks[kind];
		if (!member)
			continue;
		struct ch_member_stats *stats = &found.stats[member];
		uint32_t state = atomic_load_explicit(&states[target], memory_order_relaxed);
		bool is_single = rank == CH_RANK_POINTER && kinds[kind].to_single;
		if ((state & RANK_BITS) < CH_MIN(rank, CH_RANK_POINTER)) {
			stats->borrowed++;
			stats->chained += (state & RANK_BITS) == CH_RANK_LINK;
		} else if (is_single && state >> LEADER_SHIFT != member) {
			CH_PUSH(&found.followers, ch_key_pair(target, member));
		} else if (is_single &&
		           (state & HAS_SEEN_LEADER ||
		            atomic_fetch_or(&states[target], HAS_SEEN_LEADER) & HAS_SEEN_LEADER)) {
			stats->borrowed++;
		} else {
			stats->shared += (state & HAS_RIVAL) != 0;
		}
	}
	add_findings(counting, &found);
	free(found.stats);
	CH_ARRAY_RELEASE(&found.followers);
}

void ch_count_contests(const struct ch_contests *contests, unsigned jobs,
                       struct ch_member_stats *stats)
{
	if (contests->member_count >= NO_MEMBER)
		ch_out_of_memory();
	struct counting counting = {.contests = *contests,
	                            .states =
	                                ch_alloc_column(contests->contested->count, sizeof(uint32_t)),
	                            .lock = PTHREAD_MUTEX_INITIALIZER,
	                            .stats = stats};
	ch_parallel_stretches(jobs, contests->contested->count, lead_by_first_edges, &counting);
	ch_parallel_stretches(jobs, edge_count(contests->contested), find_leaders, &counting);
	ch_parallel_stretches(jobs, edge_count(contests->contested), count_edges, &counting);
	free(counting.states);
	ch_map_release(&counting.repeats);
}
