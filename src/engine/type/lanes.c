#include "src/engine/type/lanes.h"

#include "base/parallel.h"
#include "src/engine/type/rounds.h"
#include "src/engine/type/scan.h"

enum {
	FEWEST_BLOCKS = 16 * CH_LANE_SCALE * CH_LANE_SCALE,
	// These count pointers, or the time that so many take.
	ROUND_COST = 4 * CH_LANE_SCALE,
	GIVING_UP_COST = 4,
	BEYOND_GIVEN_UP = 2,
	MAIL_PER_POINTER = 4,
	SHORT_LEARNING = 3, // rounds
	MOST_CREDIT = 1 << 15,
	SHORTEST_REST = CH_LANE_SCALE * CH_LANE_SCALE,
	LONGEST_TRIAL_REST = 1 << 15
};

// A rest ends when the leader has followed that many pointers in all.
struct ch_lanes {
	struct ch_rounds rounds;
	// Where lanes give up too often, they rest, and for longer each time.
	int64_t credit;
	size_t rest, end_of_rest;
	// A few pointers may each start a long chain, which only a trial shows.
	size_t trial_rest, next_trial;
	unsigned learning_rounds; // in a row, that have given many pointers up
};

struct ch_lanes *ch_lanes_create(struct ch_scanner *leader)
{
	if (leader->graph->blocks->count - leader->graph->reached < FEWEST_BLOCKS)
		return NULL;
	struct ch_lanes *lanes = ch_alloc_aligned(1, sizeof(*lanes));
	ch_rounds_init(&lanes->rounds, leader);
	lanes->credit = MOST_CREDIT;
	lanes->rest = lanes->trial_rest = SHORTEST_REST;
	lanes->end_of_rest = leader->followed + SHORTEST_REST;
	return lanes;
}

void ch_lanes_destroy(struct ch_lanes *lanes)
{
	if (lanes)
		ch_rounds_release(&lanes->rounds);
	free(lanes);
}

// Returns by how many pointers the lanes together were ahead of the one that had most to do.
static size_t run_round(struct ch_lanes *lanes)
{
	struct ch_scanner *leader = lanes->rounds.leader;
	struct ch_round_outcome outcome = ch_round_run(&lanes->rounds);
	// What lies just beyond the pointers that were given up is often new too. Alone, the leader
	// learns it once, where every lane would give it up. A heap of few types soon has nothing new.
	lanes->learning_rounds =
	    outcome.given_up >= CH_MANY_POINTERS / 4 ? lanes->learning_rounds + 1 : 0;
	if (lanes->learning_rounds > SHORT_LEARNING)
		ch_worklist_follow(leader, lanes->rounds.turn, SIZE_MAX,
		                   leader->followed + BEYOND_GIVEN_UP * outcome.given_up);
	lanes->credit += (int64_t)(outcome.followed + outcome.mailed / MAIL_PER_POINTER) -
	                 (int64_t)(ROUND_COST + GIVING_UP_COST * outcome.given_up);
	if (lanes->credit > MOST_CREDIT) {
		lanes->credit = MOST_CREDIT;
		lanes->rest = CH_MAX(lanes->rest / 2, SHORTEST_REST);
	} else if (lanes->credit < 0) {
		lanes->credit = MOST_CREDIT / 4;
		// It is long enough to pay for taking back what the lanes hold.
		size_t held = 0;
		for (unsigned i = 0; i < CH_LANES; i++)
			held += lanes->rounds.lanes[i].waiting[lanes->rounds.turn].count;
		lanes->end_of_rest = leader->followed + CH_MAX(lanes->rest, held / 2);
		lanes->rest *= 2;
	}
	ch_progress_set(leader->options->progress, leader->graph->reached);
	return outcome.followed - outcome.most_in_one_lane;
}

static void run_trial(struct ch_lanes *lanes)
{
	if (lanes->rounds.busy_count > 1 && run_round(lanes) >= CH_MANY_POINTERS) {
		lanes->trial_rest = SHORTEST_REST;
		return;
	}
	lanes->next_trial = lanes->rounds.leader->followed + lanes->trial_rest;
	lanes->trial_rest = CH_MIN(2 * lanes->trial_rest, LONGEST_TRIAL_REST);
}

void ch_lanes_run(struct ch_lanes *lanes, enum ch_turn last)
{
	struct ch_rounds *rounds = &lanes->rounds;
	struct ch_scanner *leader = rounds->leader;
	for (;;) {
		size_t held[CH_TURNS] = {0}, deferred = 0;
		for (const struct ch_lane *lane = rounds->lanes; lane < rounds->lanes + CH_LANES; lane++) {
			deferred += lane->deferred.count;
			for (size_t turn = 0; turn < CH_TURNS; turn++)
				held[turn] += lane->waiting[turn].count;
		}
		enum ch_turn turn = 0;
		while (turn <= last && !held[turn] && !leader->waiting[turn].count)
			turn++;
		// Nodes wait until their containers are through, and then go on to their end.
		const struct ch_deferred *like = &rounds->lanes->deferred;
		rounds->takes_deferred =
		    deferred &&
		    (like->way ? turn >= like->turn : rounds->takes_deferred || turn > like->turn);
		turn = deferred ? CH_MIN(turn, like->turn) : turn;
		if (turn > last)
			return;
		size_t count =
		    held[turn] + leader->waiting[turn].count + (rounds->takes_deferred ? deferred : 0);
		size_t trial_at = CH_MAX(lanes->next_trial, lanes->end_of_rest);
		if (leader->followed >= (count >= CH_MANY_POINTERS ? lanes->end_of_rest : trial_at)) {
			ch_round_prepare(rounds, turn);
			if (count >= CH_MANY_POINTERS)
				run_round(lanes);
			else
				run_trial(lanes);
			continue;
		}
		ch_rounds_take_back(rounds, turn);
		enum ch_turn until = turn;
		while (until < last && !deferred && !held[until + 1])
			until++;
		ch_worklist_follow(leader, until, lanes->end_of_rest, trial_at);
	}
}

static void mark_unreached(void *context, size_t first, size_t end)
{
	const struct ch_rounds *rounds = context;
	const struct ch_vertex_entry *entries = rounds->leader->graph->entries;
	for (; first < end; first += 64) {
		uint64_t bits = 0;
		for (size_t i = 0; i < CH_MIN(end - first, 64); i++)
			bits |= (uint64_t)!entries[first + i].arrival << i;
		rounds->deferred_bits[first / 64] = bits;
	}
}

void ch_lanes_start_at_unreached(struct ch_lanes *lanes, enum ch_way way, enum ch_turn turn)
{
	struct ch_rounds *rounds = &lanes->rounds;
	const struct ch_graph *graph = rounds->leader->graph;
	ch_place_open(rounds->leader, ch_own_words(rounds->leader));
	for (struct ch_lane *lane = rounds->lanes; lane < rounds->lanes + CH_LANES; lane++)
		lane->deferred =
		    (struct ch_deferred){.bits = rounds->deferred_bits, .way = way, .turn = turn};
	ch_parallel_stretches(rounds->leader->options->jobs, graph->blocks->count, mark_unreached,
	                      rounds);
	for (size_t word = 0; 64 * word < graph->blocks->count; word++)
		rounds->lanes[rounds->lanes_of_blocks[word]].deferred.count +=
		    __builtin_popcountll(rounds->deferred_bits[word]);
	ch_lanes_run(lanes, turn);
	for (struct ch_lane *lane = rounds->lanes; lane < rounds->lanes + CH_LANES; lane++)
		lane->deferred = (struct ch_deferred){.bits = rounds->deferred_bits};
}
