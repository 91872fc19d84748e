#include "src/engine/type/rounds.h"

#include "base/team.h"
#include "src/engine/type/deferred.h"
#include "src/engine/type/worklist.h"

enum {
	// A round may touch every stripe, and a dump that is larger than memory is then read again. So
	// a larger heap has larger rounds, and not more.
	LEAST_MAIL = 1 << 16,
	BLOCKS_PER_MAIL = 64,
	// Where many pointers wait, a larger round finds more of a lane's blocks in the cache, and its
	// mail adds little to the memory that they take.
	WAITING_PER_MAIL = 4,
	MAIL_PER_FOLLOWED = 8,  // a lane follows no more, so that no other waits long for it
	LARGEST_IDLE = 1 << 10, // the units of room that an empty list may keep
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

void ch_rounds_init(struct ch_rounds *rounds, struct ch_scanner *leader)
{
	const struct ch_blocks *blocks = leader->graph->blocks;
	rounds->leader = leader;
	rounds->deferred_bits = ch_deferred_bits_create(leader);
	rounds->lanes_of_blocks = ch_alloc(blocks->count / 64 + 1, 1);
	for (size_t block = 0; block < blocks->count; block += 64)
		rounds->lanes_of_blocks[block / 64] = ch_lane_at(blocks->address[block]);
	for (unsigned i = 0; i < CH_LANES; i++) {
		rounds->lanes[i].number = i;
		rounds->lanes[i].lanes_of_blocks = rounds->lanes_of_blocks;
		rounds->lanes[i].deferred.bits = rounds->deferred_bits;
	}
}

void ch_rounds_release(struct ch_rounds *rounds)
{
	ch_team_destroy(rounds->team);
	struct ch_edge_count *sums = rounds->leader->graph->counts.items;
	for (unsigned i = 0; i < CH_LANES; i++) {
		for (size_t kind = 0; kind < rounds->counts[i].count; kind++) {
			sums[kind].all += rounds->counts[i].items[kind].all;
			sums[kind].left_out += rounds->counts[i].items[kind].left_out;
		}
		free(rounds->counts[i].items);
		struct ch_lane *lane = &rounds->lanes[i];
		for (size_t turn = 0; turn < CH_TURNS; turn++)
			CH_ARRAY_RELEASE(&lane->waiting[turn]);
		ch_arena_release(&lane->pass_arena);
		release_mail(&lane->mail);
		ch_attempts_release(&lane->attempts);
		CH_ARRAY_RELEASE(&lane->given_up);
		CH_ARRAY_RELEASE(&lane->edges);
		CH_ARRAY_RELEASE(&lane->edge_references);
		CH_ARRAY_RELEASE(&lane->watched);
		ch_references_give_back(rounds->leader->graph, &lane->reference_room);
	}
	release_mail(&rounds->mail);
	free(rounds->lanes_of_blocks);
	free(rounds->deferred_bits);
}

static void run_lane(void *context, size_t index, unsigned member)
{
	struct ch_rounds *rounds = context;
	struct ch_lane *lane = rounds->busy[index];
	const struct ch_scanner *leader = rounds->leader;
	struct ch_graph graph = *leader->graph;
	struct ch_thread_counts *counts = &rounds->counts[member];
	if (counts->count < graph.kinds.count) {
		counts->items = ch_realloc(counts->items, graph.kinds.count, sizeof(*counts->items));
		while (counts->count < graph.kinds.count)
			counts->items[counts->count++] = (struct ch_edge_count){0};
	}
	graph.counts.items = counts->items;
	graph.edges = lane->edges;
	graph.edge_references = lane->edge_references;
	graph.reached = 0;

	struct ch_scanner scanner = *leader;
	scanner.graph = &graph;
	scanner.lane = lane;
	scanner.lanes = NULL;
	scanner.watched = &lane->watched;
	scanner.sieve.jobs = 1;
	scanner.followed = 0;
	memcpy(scanner.waiting, lane->waiting, sizeof(lane->waiting));
	scanner.next_sweep = lane->next_sweep;
	scanner.deferred = lane->deferred;
	scanner.deferred.is_running = rounds->takes_deferred;
	scanner.deferred.is_off |= rounds->turn != CH_TURN_OWNING;
	scanner.pass_arena = lane->pass_arena;

	ch_worklist_follow(&scanner, rounds->turn, 0, rounds->most_mail / MAIL_PER_FOLLOWED);

	memcpy(lane->waiting, scanner.waiting, sizeof(lane->waiting));
	lane->next_sweep = scanner.next_sweep;
	if (rounds->turn == lane->deferred.turn)
		lane->deferred = scanner.deferred;
	lane->pass_arena = scanner.pass_arena;
	lane->followed = scanner.followed;
	lane->reached = graph.reached;
	lane->in_place_bytes = scanner.in_place_bytes - leader->in_place_bytes;
	lane->ring_steps = scanner.recognizer.ring_steps - leader->recognizer.ring_steps;
	lane->edges = graph.edges;
	lane->edge_references = graph.edge_references;
}

static ch_pointer_stack *mailbox(struct ch_rounds *rounds, unsigned box)
{
	return &rounds->lanes[box / CH_TURNS].waiting[box % CH_TURNS];
}

static void make_room(struct ch_rounds *rounds, struct ch_mail *mail)
{
	for (unsigned box = 0; mail->count && box < CH_MAILBOXES; box++) {
		if (!mail->places[box])
			continue;
		ch_pointer_stack *stack = mailbox(rounds, box);
		size_t end = stack->count + mail->places[box];
		if (end > stack->capacity) {
			stack->capacity = end + end / 2;
			stack->items = ch_realloc(stack->items, stack->capacity, sizeof(*stack->items));
		}
		mail->places[box] = stack->count;
		stack->count = end;
	}
}

static void deliver(struct ch_rounds *rounds, struct ch_mail *mail)
{
	if (!mail->count)
		return;
	struct ch_packed *next[CH_MAILBOXES];
	for (unsigned box = 0; box < CH_MAILBOXES; box++) {
		struct ch_packed *items = mailbox(rounds, box)->items;
		next[box] = items ? items + mail->places[box] : NULL;
		mail->places[box] = 0;
	}
	for (size_t i = 0; i < mail->count; i++)
		*next[mail->boxes[i]]++ = mail->units[i];
	if (mail->capacity > CH_MAX(4 * mail->count, LARGEST_IDLE) ||
	    mail->count > rounds->most_mail / 8)
		release_mail(mail);
	mail->count = 0;
}

static void hand_over(void *context, size_t index, unsigned member)
{
	(void)member;
	struct ch_rounds *rounds = context;
	struct ch_lane *lane = rounds->busy[index];
	deliver(rounds, &lane->mail);
	if (lane->edges.count)
		memcpy(rounds->leader->graph->edges.items + lane->first_edge, lane->edges.items,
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

static struct ch_round_outcome collect(struct ch_rounds *rounds)
{
	struct ch_round_outcome outcome = {0};
	struct ch_scanner *leader = rounds->leader;
	ch_edges_list *edges = &leader->graph->edges;
	for (size_t i = 0; i < rounds->busy_count; i++) {
		for (size_t turn = 0; turn < CH_TURNS; turn++)
			trim(&rounds->busy[i]->waiting[turn]);
	}
	for (size_t i = 0; i < rounds->busy_count; i++) {
		struct ch_lane *lane = rounds->busy[i];
		outcome.followed += lane->followed;
		outcome.most_in_one_lane = CH_MAX(outcome.most_in_one_lane, lane->followed);
		outcome.mailed += lane->mail.count;
		outcome.given_up += lane->given_up.count;
		lane->had_much_mail = lane->mail.count >= rounds->most_mail / CH_LANES;
		make_room(rounds, &lane->mail);
		lane->first_edge = edges->count;
		edges->count += lane->edges.count;
		CH_FOR_EACH (reference, &lane->edge_references)
			CH_PUSH(&leader->graph->edge_references, *reference);
		CH_FOR_EACH (value, &lane->watched)
			CH_PUSH(leader->watched, *value);
		lane->edge_references.count = lane->watched.count = 0;
		leader->graph->reached += lane->reached;
		leader->in_place_bytes += lane->in_place_bytes;
		leader->recognizer.ring_steps += lane->ring_steps;
	}
	if (edges->count > edges->capacity) {
		edges->capacity = 2 * edges->count;
		edges->items = ch_realloc(edges->items, edges->capacity, sizeof(*edges->items));
	}
	ch_team_run(rounds->team, rounds->busy_count, hand_over, rounds);
	for (size_t i = 0; i < rounds->busy_count; i++) {
		struct ch_lane *lane = rounds->busy[i];
		ch_attempts_apply(&lane->attempts);
		CH_FOR_EACH (pointer, &lane->given_up)
			ch_reach_now(leader, pointer);
		lane->given_up.count = 0;
	}
	return outcome;
}

// One lane may feed all the others from a large table. Such lanes get most of the mail, and go
// first.
static void share_out_mail(struct ch_rounds *rounds)
{
	size_t feeders = 0;
	for (size_t i = 0; i < rounds->busy_count; i++) {
		struct ch_lane *lane = rounds->busy[i];
		if (!lane->had_much_mail)
			continue;
		rounds->busy[i] = rounds->busy[feeders];
		rounds->busy[feeders++] = lane;
	}
	for (size_t i = 0; i < rounds->busy_count; i++)
		rounds->busy[i]->most_mail =
		    rounds->most_mail / (i < feeders ? CH_MAX(feeders, 4) : CH_LANES);
}

void ch_round_prepare(struct ch_rounds *rounds, enum ch_turn turn)
{
	struct ch_scanner *leader = rounds->leader;
	size_t waiting = leader->waiting[turn].count;
	for (const struct ch_lane *lane = rounds->lanes; lane < rounds->lanes + CH_LANES; lane++)
		waiting += lane->waiting[turn].count;
	rounds->most_mail = CH_MAX(leader->graph->blocks->count / BLOCKS_PER_MAIL, LEAST_MAIL);
	rounds->most_mail = CH_MAX(rounds->most_mail, waiting / WAITING_PER_MAIL);
	while (leader->waiting[turn].count && rounds->mail.count < rounds->most_mail)
		ch_worklist_mail(&leader->waiting[turn], &rounds->mail, turn);
	trim(&leader->waiting[turn]);
	make_room(rounds, &rounds->mail);
	deliver(rounds, &rounds->mail);
	rounds->turn = turn;
	rounds->busy_count = 0;
	for (struct ch_lane *lane = rounds->lanes; lane < rounds->lanes + CH_LANES; lane++) {
		if (lane->waiting[turn].count || (rounds->takes_deferred && lane->deferred.count))
			rounds->busy[rounds->busy_count++] = lane;
	}
}

struct ch_round_outcome ch_round_run(struct ch_rounds *rounds)
{
	share_out_mail(rounds);
	struct ch_graph *graph = rounds->leader->graph;
	for (size_t i = 0; graph->has_references && i < rounds->busy_count; i++)
		ch_references_set_aside(graph, &rounds->busy[i]->reference_room);
	if (!rounds->team)
		rounds->team = ch_team_create(CH_MIN(rounds->leader->options->jobs, CH_LANES));
	ch_team_run(rounds->team, rounds->busy_count, run_lane, rounds);
	return collect(rounds);
}

void ch_rounds_take_back(struct ch_rounds *rounds, enum ch_turn turn)
{
	ch_pointer_stack *all = &rounds->leader->waiting[turn];
	for (struct ch_lane *lane = rounds->lanes; lane < rounds->lanes + CH_LANES; lane++) {
		CH_FOR_EACH (unit, &lane->waiting[turn])
			CH_PUSH(all, *unit);
		lane->waiting[turn].count = 0;
		trim(&lane->waiting[turn]);
		if (rounds->takes_deferred && lane->deferred.count)
			ch_resume_deferred(rounds->leader, &lane->deferred, lane);
	}
}
