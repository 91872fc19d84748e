// One round: each lane follows its pointers, and then the mail is delivered, and the leader takes
// up what the lanes have left to it.
#pragma once

#include "src/engine/type/lane.h"

// Sums are the same whichever thread adds to them, so each thread has these for all its lanes.
struct ch_thread_counts {
	_Alignas(CH_CACHE_LINE) struct ch_edge_count *items;
	size_t count;
};

struct ch_rounds {
	struct ch_lane lanes[CH_LANES];
	struct ch_thread_counts counts[CH_LANES]; // by member of the team
	struct ch_scanner *leader;
	size_t most_mail;     // in a round: units, for all the lanes together
	struct ch_team *team; // NULL until the first round
	uint8_t *lanes_of_blocks;
	uint64_t *deferred_bits;
	struct ch_mail mail; // the leader's

	// The next round.
	enum ch_turn turn;
	bool takes_deferred;
	struct ch_lane *busy[CH_LANES];
	size_t busy_count;
};

// In pointers.
struct ch_round_outcome {
	size_t followed, most_in_one_lane, mailed, given_up;
};

// The struct must be zeroed.
void ch_rounds_init(struct ch_rounds *rounds, struct ch_scanner *leader);
// Also adds the lanes' counts of edges to the graph.
void ch_rounds_release(struct ch_rounds *rounds);

// Mails the leader's pointers of this turn, and lists the lanes that then have work.
void ch_round_prepare(struct ch_rounds *rounds, enum ch_turn turn);
struct ch_round_outcome ch_round_run(struct ch_rounds *rounds);
// Gives the leader all that waits for this turn, and some of what is deferred.
void ch_rounds_take_back(struct ch_rounds *rounds, enum ch_turn turn);
