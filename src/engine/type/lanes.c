#include "src/engine/type/lanes.h"

#include "base/team.h"
#include "src/engine/type/deferred.h"
#include "src/engine/type/worklist.h"

#include <stdio.h> //DBG
enum {
	FEWEST_BLOCKS = 1 << 16,
	ROUND_MAIL = 1 << 17,    // units, for all the lanes together
	MOST_FOLLOWED = 1 << 14, // by one lane in a round, so that no other waits long for it
	LARGEST_IDLE = 1 << 12,  // the units of room that an empty list may keep
	// What rounds gain and cost, in the time of one pointer.
	ROUND_COST = 256,
	GIVING_UP_COST = 4,
	MOST_CREDIT = 1 << 15,
	SHORTEST_REST = 1 << 12,
	LONGEST_TRIAL_REST = 1 << 15
};

// Sums are the same whichever thread adds to them, so each thread has these for all its lanes.
struct counts {
	_Alignas(CH_CACHE_LINE) struct ch_edge_count *items;
	size_t count;
};

struct ch_lanes {
	struct ch_lane each[CH_LANES];
	struct ch_scanner *leader;
	struct ch_team *team; // NULL until the first round
	unsigned jobs;
	struct counts counts[CH_LANES]; // by member of the team
	uint8_t *lanes_of_blocks;
	uint64_t *deferred_bits;
	struct ch_mail mail; // the leader's

	enum ch_turn turn;
	bool takes_deferred;
	struct ch_lane *busy[CH_LANES];
	size_t busy_count;

	// Where lanes give up too often, the leader goes on alone, and for longer each time.
	int64_t credit;
	size_t rest, end_of_rest;
	// A few pointers may each start a long chain, which only a trial shows.
	size_t trial_rest, next_trial;
};

void ch_mail_grow(struct ch_mail *mail)
{
	mail->capacity = CH_MAX(2 * mail->capacity, 256);
	mail->units = ch_realloc(mail->units, mail->capacity, sizeof(*mail->units));
	mail->boxes = ch_realloc(mail->boxes, mail->capacity, sizeof(*mail->boxes));
}

static void release_mail(struct ch_mail *mail)
{
	free(CH_MOVE(mail->units));
	free(CH_MOVE(mail->boxes));
	mail->capacity = 0;
}

struct ch_lanes *ch_lanes_create(struct ch_scanner *leader)
{
	const struct ch_blocks *blocks = leader->graph->blocks;
	const struct ch_typing_options *options = leader->options;
	if (blocks->count < FEWEST_BLOCKS || options->keeps_references || options->keeps_strings ||
	    options->watched.start != options->watched.end)
		return NULL;
	struct ch_lanes *lanes = ch_alloc_aligned(1, sizeof(*lanes));
	*lanes = (struct ch_lanes){.leader = leader,
	                           .jobs = CH_MIN(CH_MAX(options->jobs, 1), CH_LANES),
	                           .lanes_of_blocks = ch_alloc(blocks->count / 64 + 1, 1),
	                           .deferred_bits = ch_deferred_bits_create(leader),
	                           .credit = MOST_CREDIT,
	                           .rest = SHORTEST_REST,
	                           .end_of_rest = leader->followed + SHORTEST_REST,
	                           .trial_rest = SHORTEST_REST};
	for (size_t block = 0; block < blocks->count; block += 64)
		lanes->lanes_of_blocks[block / 64] = ch_lane_at(blocks->address[block]);
	for (unsigned i = 0; i < CH_LANES; i++) {
		lanes->each[i].number = i;
		lanes->each[i].lanes_of_blocks = lanes->lanes_of_blocks;
		lanes->each[i].deferred.bits = lanes->deferred_bits;
	}
	return lanes;
}

void ch_lanes_destroy(struct ch_lanes *lanes)
{
	if (!lanes)
		return;
	ch_team_destroy(lanes->team);
	struct ch_edge_count *sums = lanes->leader->graph->counts.items;
	for (unsigned i = 0; i < CH_LANES; i++) {
		for (size_t kind = 0; kind < lanes->counts[i].count; kind++) {
			sums[kind].all += lanes->counts[i].items[kind].all;
			sums[kind].left_out += lanes->counts[i].items[kind].left_out;
		}
		free(lanes->counts[i].items);
		struct ch_lane *lane = &lanes->each[i];
		for (size_t turn = 0; turn < CH_TURNS; turn++)
			CH_ARRAY_RELEASE(&lane->waiting[turn]);
		ch_arena_release(&lane->pass_arena);
		release_mail(&lane->mail);
		ch_attempts_release(&lane->attempts);
		CH_ARRAY_RELEASE(&lane->given_up);
		CH_ARRAY_RELEASE(&lane->edges);
	}
	release_mail(&lanes->mail);
	free(lanes->lanes_of_blocks);
	free(lanes->deferred_bits);
	free(lanes);
}

static void run_lane(void *context, size_t index, unsigned member)
{
	struct ch_lanes *lanes = context;
	struct ch_lane *lane = lanes->busy[index];
	const struct ch_scanner *leader = lanes->leader;
	struct ch_graph graph = *leader->graph;
	struct counts *counts = &lanes->counts[member];
	if (counts->count < graph.kinds.count) {
		counts->items = ch_realloc(counts->items, graph.kinds.count, sizeof(*counts->items));
		while (counts->count < graph.kinds.count)
			counts->items[counts->count++] = (struct ch_edge_count){0};
	}
	graph.counts.items = counts->items;
	graph.edges = lane->edges;
	graph.reached = 0;

	struct ch_scanner scanner = *leader;
	scanner.graph = &graph;
	scanner.lane = lane;
	scanner.lanes = NULL;
	scanner.sieve.jobs = 1;
	scanner.followed = 0;
	memcpy(scanner.waiting, lane->waiting, sizeof(lane->waiting));
	scanner.next_sweep = lane->next_sweep;
	scanner.deferred = lane->deferred;
	scanner.deferred.is_running = lanes->takes_deferred;
	scanner.deferred.is_off |= lanes->turn != CH_TURN_OWNING;
	scanner.pass_arena = lane->pass_arena;

	ch_worklist_follow(&scanner, lanes->turn, 0, MOST_FOLLOWED);

	memcpy(lane->waiting, scanner.waiting, sizeof(lane->waiting));
	lane->next_sweep = scanner.next_sweep;
	if (lanes->turn == CH_TURN_OWNING)
		lane->deferred = scanner.deferred;
	lane->pass_arena = scanner.pass_arena;
	lane->followed = scanner.followed;
	lane->reached = graph.reached;
	lane->in_place_bytes = scanner.in_place_bytes - leader->in_place_bytes;
	lane->ring_steps = scanner.recognizer.ring_steps - leader->recognizer.ring_steps;
	lane->edges = graph.edges;
}

static ch_pointer_stack *mailbox(struct ch_lanes *lanes, unsigned box)
{
	return &lanes->each[box / CH_TURNS].waiting[box % CH_TURNS];
}

static void make_room(struct ch_lanes *lanes, struct ch_mail *mail)
{
	for (unsigned box = 0; mail->count && box < CH_MAILBOXES; box++) {
		if (!mail->places[box])
			continue;
		ch_pointer_stack *stack = mailbox(lanes, box);
		size_t end = stack->count + mail->places[box];
		if (end > stack->capacity) {
			stack->capacity = end + end / 2;
			stack->items = ch_realloc(stack->items, stack->capacity, sizeof(*stack->items));
		}
		mail->places[box] = stack->count;
		stack->count = end;
	}
}

static void deliver(struct ch_lanes *lanes, struct ch_mail *mail)
{
	if (!mail->count)
		return;
	struct ch_packed *next[CH_MAILBOXES];
	for (unsigned box = 0; box < CH_MAILBOXES; box++) {
		struct ch_packed *items = mailbox(lanes, box)->items;
		next[box] = items ? items + mail->places[box] : NULL;
		mail->places[box] = 0;
	}
	for (size_t i = 0; i < mail->count; i++)
		*next[mail->boxes[i]]++ = mail->units[i];
	if (mail->capacity > CH_MAX(4 * mail->count, LARGEST_IDLE) || mail->count > ROUND_MAIL / 8)
		release_mail(mail);
	mail->count = 0;
}

static void hand_over(void *context, size_t index, unsigned member)
{
	(void)member;
	struct ch_lanes *lanes = context;
	struct ch_lane *lane = lanes->busy[index];
	deliver(lanes, &lane->mail);
	if (lane->edges.count)
		memcpy(lanes->leader->graph->edges.items + lane->first_edge, lane->edges.items,
		       lane->edges.count * sizeof(*lane->edges.items));
	lane->edges.count = 0;
}

static void trim(ch_pointer_stack *stack)
{
	if (stack->capacity <= CH_MAX(2 * stack->count, LARGEST_IDLE))
		return;
	stack->capacity = stack->count;
	stack->items = ch_realloc(stack->items, stack->capacity, sizeof(*stack->items));
}

static void collect(struct ch_lanes *lanes)
{
	struct ch_scanner *leader = lanes->leader;
	ch_edges_list *edges = &leader->graph->edges;
	for (size_t i = 0; i < lanes->busy_count; i++) {
		for (size_t turn = 0; turn < CH_TURNS; turn++)
			trim(&lanes->busy[i]->waiting[turn]);
	}
	for (size_t i = 0; i < lanes->busy_count; i++) {
		struct ch_lane *lane = lanes->busy[i];
		lanes->credit += (int64_t)(lane->followed + lane->mail.count / 4) -
		                 (int64_t)(GIVING_UP_COST * lane->given_up.count);
		lane->had_much_mail = lane->mail.count >= ROUND_MAIL / CH_LANES;
		make_room(lanes, &lane->mail);
		lane->first_edge = edges->count;
		edges->count += lane->edges.count;
		leader->graph->reached += lane->reached;
		leader->in_place_bytes += lane->in_place_bytes;
		leader->recognizer.ring_steps += lane->ring_steps;
	}
	if (edges->count > edges->capacity) {
		edges->capacity = 2 * edges->count;
		edges->items = ch_realloc(edges->items, edges->capacity, sizeof(*edges->items));
	}
	ch_team_run(lanes->team, lanes->busy_count, hand_over, lanes);
	for (size_t i = 0; i < lanes->busy_count; i++) {
		struct ch_lane *lane = lanes->busy[i];
		ch_attempts_apply(&lane->attempts);
		CH_FOR_EACH (pointer, &lane->given_up)
			ch_reach_now(leader, pointer);
		lane->given_up.count = 0;
	}
}

// One lane may feed all the others from a large table. Such lanes get most of the mail, and go
// first.
static void share_out_mail(struct ch_lanes *lanes)
{
	size_t feeders = 0;
	for (size_t i = 0; i < lanes->busy_count; i++) {
		struct ch_lane *lane = lanes->busy[i];
		if (!lane->had_much_mail)
			continue;
		lanes->busy[i] = lanes->busy[feeders];
		lanes->busy[feeders++] = lane;
	}
	for (size_t i = 0; i < lanes->busy_count; i++)
		lanes->busy[i]->most_mail = ROUND_MAIL / (i < feeders ? CH_MAX(feeders, 4) : CH_LANES);
}

// Lists the lanes that have work in this turn.
static void prepare_round(struct ch_lanes *lanes, enum ch_turn turn)
{
	struct ch_scanner *leader = lanes->leader;
	while (leader->waiting[turn].count && lanes->mail.count < ROUND_MAIL)
		ch_worklist_mail(&leader->waiting[turn], &lanes->mail, turn);
	trim(&leader->waiting[turn]);
	make_room(lanes, &lanes->mail);
	deliver(lanes, &lanes->mail);
	lanes->turn = turn;
	lanes->busy_count = 0;
	for (struct ch_lane *lane = lanes->each; lane < lanes->each + CH_LANES; lane++) {
		if (lane->waiting[turn].count || (lanes->takes_deferred && lane->deferred.count))
			lanes->busy[lanes->busy_count++] = lane;
	}
}

static void run_round(struct ch_lanes *lanes)
{
	struct ch_scanner *leader = lanes->leader;
	share_out_mail(lanes);
	if (!lanes->team)
		lanes->team = ch_team_create(lanes->jobs);
	ch_team_run(lanes->team, lanes->busy_count, run_lane, lanes);
	if (getenv("DBG")) {
		size_t f = 0, m = 0, g = 0, x = 0, w = 0;
		for (size_t i = 0; i < lanes->busy_count; i++) {
			f += lanes->busy[i]->followed;
			x = CH_MAX(x, lanes->busy[i]->followed);
			m += lanes->busy[i]->mail.count;
			g += lanes->busy[i]->given_up.count;
		}
		for (int i = 0; i < 160; i++)
			w += mailbox(lanes, i)->count;
		dprintf(2, "R turn %d def %d busy %zu f %zu max %zu mail %zu gu %zu leader %zu wait %zu\n",
		        lanes->turn, lanes->takes_deferred, lanes->busy_count, f, x, m, g, leader->followed, w);
	} // DBG
	collect(lanes);
	lanes->credit = CH_MIN(lanes->credit - ROUND_COST, MOST_CREDIT);
	if (lanes->credit < 0) {
		lanes->credit = MOST_CREDIT / 4;
		lanes->end_of_rest = leader->followed + lanes->rest;
		lanes->rest *= 2;
	}
	ch_progress_set(leader->options->progress, leader->graph->reached);
}

// By how many pointers the lanes together were ahead of the one that had most to do.
static size_t gain_of_round(const struct ch_lanes *lanes)
{
	size_t all = 0, most = 0;
	for (size_t i = 0; i < lanes->busy_count; i++) {
		all += lanes->busy[i]->followed;
		most = CH_MAX(most, lanes->busy[i]->followed);
	}
	return all - most;
}

static void run_trial(struct ch_lanes *lanes)
{
	if (lanes->busy_count > 1)
		run_round(lanes);
	if (gain_of_round(lanes) >= CH_MANY_POINTERS) {
		lanes->trial_rest = SHORTEST_REST;
		return;
	}
	lanes->next_trial = lanes->leader->followed + lanes->trial_rest;
	lanes->trial_rest = CH_MIN(2 * lanes->trial_rest, LONGEST_TRIAL_REST);
}

// Gives the leader all that waits for this turn.
static void take_back(struct ch_lanes *lanes, enum ch_turn turn)
{
	ch_pointer_stack *all = &lanes->leader->waiting[turn];
	for (struct ch_lane *lane = lanes->each; lane < lanes->each + CH_LANES; lane++) {
		CH_FOR_EACH (unit, &lane->waiting[turn])
			CH_PUSH(all, *unit);
		lane->waiting[turn].count = 0;
		trim(&lane->waiting[turn]);
		if (lanes->takes_deferred && lane->deferred.count)
			ch_resume_deferred(lanes->leader, &lane->deferred, lane);
	}
}

void ch_lanes_run(struct ch_lanes *lanes, enum ch_turn last)
{
	struct ch_scanner *leader = lanes->leader;
	for (;;) {
		size_t held[CH_TURNS] = {0}, deferred = 0;
		for (const struct ch_lane *lane = lanes->each; lane < lanes->each + CH_LANES; lane++) {
			deferred += lane->deferred.count;
			for (size_t turn = 0; turn < CH_TURNS; turn++)
				held[turn] += lane->waiting[turn].count;
		}
		enum ch_turn turn = 0;
		while (turn <= last && !held[turn] && !leader->waiting[turn].count)
			turn++;
		lanes->takes_deferred = deferred && (lanes->takes_deferred || turn != CH_TURN_OWNING);
		turn = deferred ? CH_TURN_OWNING : turn;
		if (turn > last)
			return;
		size_t count =
		    held[turn] + leader->waiting[turn].count + (lanes->takes_deferred ? deferred : 0);
		size_t trial_at = CH_MAX(lanes->next_trial, lanes->end_of_rest);
		if (leader->followed >= (count >= CH_MANY_POINTERS ? lanes->end_of_rest : trial_at)) {
			prepare_round(lanes, turn);
			(count >= CH_MANY_POINTERS ? run_round : run_trial)(lanes);
			continue;
		}
		take_back(lanes, turn);
		enum ch_turn until = turn;
		while (until < last && !deferred && !held[until + 1])
			until++;
		ch_worklist_follow(leader, until, lanes->end_of_rest, trial_at);
	}
}
