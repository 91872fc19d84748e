#include "src/engine/type/worklist.h"

#include "src/engine/type/deferred.h"
#include "src/engine/type/lanes.h"
#include "src/engine/type/scan.h"

enum {
	BATCH = 32, // enough look-ups at once to hide the latency of memory
	SHORT_HEADER = 32,
	FIRST_SWEEP = 1 << 14,
	LANE_SWEEP = 1 << 11,
	MOST_GIVEN_UP = 64 // by a lane in a round
};

static ch_reach *const ways[] = {
    [CH_WAY_TEXT] = ch_reach_text,
    [CH_WAY_BUFFER] = ch_reach_buffer,
    [CH_WAY_NODE] = ch_reach_node,
    [CH_WAY_BUCKETS] = ch_reach_buckets,
    [CH_WAY_SEGMENT] = ch_reach_segment,
    [CH_WAY_MAP] = ch_reach_map,
    [CH_WAY_POLYMORPHIC] = ch_reach_polymorphic,
    [CH_WAY_STORED] = ch_reach_stored,
    [CH_WAY_PART] = ch_reach_part,
    [CH_WAY_TARGET] = ch_reach_target,
    [CH_WAY_UNION] = ch_reach_union,
    [CH_WAY_POLLED] = ch_reach_polled,
    [CH_WAY_TYPED] = ch_reach_typed,
    [CH_WAY_TYPED_LATE] = ch_reach_typed_late,
    [CH_WAY_OPAQUE] = ch_reach_untyped,
    [CH_WAY_STRIPPED] = ch_reach_stripped,
    [CH_WAY_WORD] = ch_reach_untyped,
    [CH_WAY_KNOWN_LEAK] = ch_reach_known_leak,
    [CH_WAY_ANY_LEAK] = ch_reach_any_leak,
    [CH_WAY_DEFERRED] = ch_reach_deferred,
    [CH_WAY_MORE_ELEMENTS] = ch_reach_more_elements,
    [CH_WAY_MORE_BUCKETS] = ch_reach_more_buckets,
    [CH_WAY_MORE_ARRAY] = ch_reach_more_array,
    [CH_WAY_MORE_WORDS] = ch_reach_more_words,
};

void ch_worklist_grow(ch_pointer_stack *stack)
{
	stack->capacity = CH_MAX(2 * stack->capacity, 64);
	stack->items = ch_realloc(stack->items, stack->capacity, sizeof(*stack->items));
}

void ch_reach_now(struct ch_scanner *scanner, const struct ch_pointer *pointer)
{
	struct ch_hit hit = ch_index_find(scanner->index, pointer->address);
	ways[pointer->way](scanner, pointer, &hit);
}

// Pointers on their way through the steps below. Each step starts the loads that the next one
// needs, and works on another batch, so that those have arrived by then.
struct batch {
	size_t count;
	enum ch_turn turn;
	struct ch_pointer pointers[BATCH];
	const struct ch_index_cell *cells[BATCH];
	ch_block floors[BATCH];
	uint32_t offsets[BATCH];
};

// The stripe of an address tells the lane of nearly every block. A pointer that goes on with a
// block, or that was sent by its block, is taken to be in the right lane.
static bool seems_elsewhere(const struct ch_lane *lane, struct ch_packed top)
{
	uint8_t way = top.first >> CH_ADDRESS_BITS;
	return ch_lane_at(top.first) != lane->number && (way & ~CH_HAS_SECOND_UNIT) <= CH_WAY_WORD;
}

static void take(struct ch_scanner *scanner, ch_pointer_stack *stack, enum ch_turn turn,
                 struct batch *batch)
{
	struct ch_lane *lane = scanner->lane;
	const struct ch_index index = *scanner->index;
	ch_pointer_stack left = *stack;
	size_t count = 0;
	// What lies beneath the pointers that are mailed may give as many again, so those are limited
	// too.
	for (size_t tries = 0; count < BATCH && left.count && tries < 32 * BATCH; tries++) {
		if (lane && seems_elsewhere(lane, left.items[left.count - 1])) {
			ch_worklist_mail(&left, &lane->mail, turn);
			continue;
		}
		batch->pointers[count] = ch_worklist_pop(scanner, &left);
		batch->cells[count] = ch_index_cell(&index, batch->pointers[count].address);
		__builtin_prefetch(batch->cells[count++]);
	}
	batch->count = count;
	batch->turn = turn;
	stack->count = left.count;
	scanner->followed += count;
}

static void send_by_block(struct ch_lane *lane, enum ch_turn turn, struct ch_pointer pointer,
                          ch_block block)
{
	struct ch_packed units[2];
	pointer.way |= CH_IS_SENT_BY_BLOCK;
	size_t count = ch_pack(pointer, units);
	for (size_t i = 0; i < count; i++)
		ch_mail_unit(&lane->mail, ch_lane_of(lane, block), turn, units[i]);
}

static void fetch_entries(struct ch_scanner *scanner, struct batch *batch, bool with_sizes)
{
	const struct ch_index *index = scanner->index;
	struct ch_lane *lane = scanner->lane;
	for (size_t i = 0; i < batch->count; i++) {
		const uint64_t address = batch->pointers[i].address;
		ch_block floor = batch->floors[i] =
		    batch->cells[i] ? ch_cell_floor(index, batch->cells[i], address, &batch->offsets[i])
		                    : ch_index_floor(index, address, &batch->offsets[i]);
		if (floor == CH_NO_BLOCK)
			continue;
		if (lane && ch_lane_of(lane, floor) != lane->number) {
			// The pointers into a large mapping would otherwise all go to the lane of the block
			// below it.
			if (batch->offsets[i] == CH_FAR &&
			    ch_index_settle(index, address, floor, CH_FAR).block == CH_NO_BLOCK &&
			    batch->pointers[i].way <= CH_WAY_WORD) {
				batch->floors[i] = CH_NO_BLOCK;
				continue;
			}
			send_by_block(lane, batch->turn, batch->pointers[i], floor);
			scanner->followed--;
			batch->pointers[i] = batch->pointers[--batch->count];
			batch->cells[i--] = batch->cells[batch->count];
			continue;
		}
		__builtin_prefetch(&scanner->graph->entries[floor]);
		if (scanner->graph->references.count) {
			__builtin_prefetch(&scanner->graph->first_references[floor]);
			__builtin_prefetch(scanner->graph->references.items + batch->pointers[i].reference);
		}
		if (with_sizes)
			__builtin_prefetch(&index->blocks->size[floor]);
		if (batch->offsets[i] == CH_FAR)
			__builtin_prefetch(&index->blocks->address[floor]);
	}
}

// Only the bytes of a new block are read. gcc would drop a call to a function that only prefetches.
__attribute__((always_inline)) static inline void fetch_bytes(const struct ch_scanner *scanner,
                                                              const struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		const struct ch_pointer *pointer = &batch->pointers[i];
		ch_block floor = batch->floors[i];
		if (floor == CH_NO_BLOCK || pointer->way == CH_WAY_TEXT ||
		    (scanner->graph->entries[floor].arrival && pointer->way != CH_WAY_DEFERRED))
			continue;
		// A header before the object is read too.
		const uint32_t header = batch->offsets[i] <= SHORT_HEADER ? batch->offsets[i] : 0;
		const uint8_t *bytes = ch_index_bytes(scanner->index, pointer->address - header, 1);
		if (!bytes)
			continue;
		bool is_node = pointer->way == CH_WAY_NODE;
		__builtin_prefetch(bytes);
		__builtin_prefetch(bytes + (is_node ? 31 : 63));
		if (is_node)
			ch_prefetch_deferred(scanner, pointer->place, floor);
		else
			__builtin_prefetch(bytes + 127);
	}
}

// Some of a batch.
struct stretch {
	struct ch_scanner *scanner;
	const struct batch *batch;
	size_t first, end;
	bool is_sweep;
};

static void reach_stretch(struct stretch stretch)
{
	struct ch_scanner *scanner = stretch.scanner;
	const struct batch *batch = stretch.batch;
	// The CPU drops some prefetches. In a loop of their own, the loads that then miss still
	// overlap.
	struct ch_hit hits[BATCH];
	for (size_t i = stretch.first; i < stretch.end; i++) {
		struct ch_hit hit = ch_index_settle(scanner->index, batch->pointers[i].address,
		                                    batch->floors[i], batch->offsets[i]);
		// gcc would copy the whole through the stack, with loads that wait for its stores.
		hits[i].block = hit.block;
		hits[i].start = hit.start;
		hits[i].size = hit.size;
		hits[i].offset = hit.offset;
	}
	for (size_t i = stretch.first; i < stretch.end; i++)
		ways[batch->pointers[i].way](scanner, &batch->pointers[i], &hits[i]);
}

// A plain pointer needs a block that is firm, and a word one that has been scanned.
static bool need_not_wait(const struct ch_vertex_entry *entry, enum ch_turn turn)
{
	return turn == CH_TURN_WORDS ? entry->arrival != 0 : entry->is_firm;
}

// The others go back to wait.
static void sweep_stretch(struct stretch stretch)
{
	struct ch_scanner *scanner = stretch.scanner;
	const struct batch *batch = stretch.batch;
	for (size_t i = stretch.first; i < stretch.end; i++) {
		const struct ch_pointer *pointer = &batch->pointers[i];
		ch_block floor = batch->floors[i];
		if (floor == CH_NO_BLOCK || !need_not_wait(&scanner->graph->entries[floor], batch->turn)) {
			ch_worklist_put(scanner, batch->turn, *pointer);
		} else if (!ch_reach_firm_object(scanner, pointer, floor, batch->offsets[i])) {
			struct ch_hit hit =
			    ch_index_settle(scanner->index, pointer->address, floor, batch->offsets[i]);
			if (hit.block == CH_NO_BLOCK)
				ch_worklist_put(scanner, batch->turn, *pointer);
			else
				ways[pointer->way](scanner, pointer, &hit);
		}
	}
}

static void finish_stretch(void *context)
{
	const struct stretch *stretch = context;
	(stretch->is_sweep ? sweep_stretch : reach_stretch)(*stretch);
}

// What most pointers change is kept here. All else is saved where it is changed.
static bool attempt_stretch(struct stretch *stretch)
{
	struct ch_scanner *scanner = stretch->scanner;
	struct ch_graph *graph = scanner->graph;
	const ch_block *floors = stretch->batch->floors;
	const size_t edges = graph->edges.count, reached = graph->reached;
	const size_t deferred = scanner->deferred.count, watched = scanner->watched->count;
	const struct ch_reference_room room = scanner->lane->reference_room;
	size_t waiting[CH_TURNS];
	for (size_t turn = 0; turn < CH_TURNS; turn++)
		waiting[turn] = scanner->waiting[turn].count;
	struct ch_vertex_entry entries[BATCH];
	for (size_t i = stretch->first; i < stretch->end; i++)
		entries[i] =
		    floors[i] != CH_NO_BLOCK ? graph->entries[floors[i]] : (struct ch_vertex_entry){0};
	if (ch_attempt(&scanner->lane->attempts, finish_stretch, stretch))
		return true;
	for (size_t i = stretch->first; i < stretch->end; i++) {
		if (floors[i] != CH_NO_BLOCK)
			graph->entries[floors[i]] = entries[i];
	}
	for (size_t turn = 0; turn < CH_TURNS; turn++)
		scanner->waiting[turn].count = waiting[turn];
	graph->edges.count = edges;
	graph->edge_references.count = graph->has_references ? edges : 0;
	graph->reached = reached;
	scanner->lane->reference_room = room;
	scanner->watched->count = watched;
	scanner->last_watched = (struct ch_range){0};
	scanner->deferred.count = deferred;
	scanner->nesting = scanner->in_place_depth = 0;
	return false;
}

// A lane attempts a whole batch at once, until it has had to give up.
static void finish(struct ch_scanner *scanner, struct batch *batch, bool is_sweep)
{
	struct stretch stretch = {scanner, batch, 0, batch->count, is_sweep};
	struct ch_lane *lane = scanner->lane;
	if (!lane) {
		finish_stretch(&stretch);
	} else if (batch->count && (lane->given_up.count || !attempt_stretch(&stretch))) {
		for (; stretch.first < batch->count; stretch.first++) {
			stretch.end = stretch.first + 1;
			if (!attempt_stretch(&stretch))
				CH_PUSH(&lane->given_up, batch->pointers[stretch.first]);
		}
	}
	batch->count = 0;
}

enum {
	STEPS = 4,
	FEW = 6 // units
};

// A ring. The batch at `oldest` is reached next, and the one before it is filled next.
struct pipeline {
	struct batch batches[STEPS];
	unsigned oldest;
	size_t in_flight;
};

static void pipeline_init(struct pipeline *line)
{
	line->oldest = line->in_flight = 0;
	for (unsigned i = 0; i < STEPS; i++)
		line->batches[i].count = 0;
}

static struct batch *batch_at(struct pipeline *line, unsigned step)
{
	return &line->batches[(line->oldest + step) % STEPS];
}

// Along one chain, there is nothing to overlap with. False if more than a few pointers wait.
static bool follow_few(struct ch_scanner *scanner, ch_pointer_stack *stack)
{
	struct ch_pointer few[FEW];
	size_t count = 0;
	if (stack->count > FEW || scanner->lane)
		return false;
	while (stack->count)
		few[count++] = ch_worklist_pop(scanner, stack);
	for (size_t i = 0; i < count; i++)
		ch_reach_now(scanner, &few[i]);
	scanner->followed += count;
	return true;
}

// False once it is empty.
static bool advance(struct ch_scanner *scanner, struct pipeline *line, bool is_sweep)
{
	struct batch *newest = batch_at(line, STEPS - 1);
	if (!line->in_flight && !is_sweep && newest->count < STEPS) {
		fetch_entries(scanner, newest, true);
		finish(scanner, newest, false);
		return false;
	}
	fetch_entries(scanner, batch_at(line, 2), !is_sweep);
	if (!is_sweep)
		fetch_bytes(scanner, batch_at(line, 1));
	finish(scanner, batch_at(line, 0), is_sweep);
	line->oldest++;
	line->in_flight = 0;
	for (unsigned i = 0; i < STEPS; i++)
		line->in_flight += line->batches[i].count;
	return line->in_flight;
}

static bool has_earlier_turn(const struct pipeline *line, enum ch_turn turn)
{
	bool has_any = false;
	for (unsigned i = 0; line->in_flight && i < STEPS; i++)
		has_any |= line->batches[i].count && line->batches[i].turn < turn;
	return has_any;
}

// Plain pointers wait for every container, and words for every leak that has no type. A large heap
// has millions of either. Those whose block is already settled need not wait.
static void sweep(struct ch_scanner *scanner, enum ch_turn turn)
{
	ch_pointer_stack swept = scanner->waiting[turn];
	scanner->waiting[turn] = (ch_pointer_stack){0};
	size_t before = swept.count;
	struct pipeline line;
	pipeline_init(&line);
	do {
		take(scanner, &swept, turn, batch_at(&line, STEPS - 1));
		// What is kept must not take its memory twice.
		if (swept.capacity - swept.count > FIRST_SWEEP) {
			swept.capacity = swept.count;
			swept.items = ch_realloc(swept.items, swept.capacity, sizeof(*swept.items));
		}
	} while (advance(scanner, &line, true) || swept.count);
	CH_ARRAY_RELEASE(&swept);
	size_t kept = scanner->waiting[turn].count;
	scanner->next_sweep = kept + (8 * kept > 7 * before ? kept : kept / 2);
}

static void sweep_if_due(struct ch_scanner *scanner, enum ch_turn running)
{
	enum ch_turn swept;
	if (scanner->deferred.way == CH_WAY_ANY_LEAK)
		swept = CH_TURN_WORDS;
	else if (running == CH_TURN_OWNING && !scanner->is_among_unreached)
		swept = CH_TURN_TYPED;
	else
		return;
	const size_t first_sweep = scanner->lane ? LANE_SWEEP : FIRST_SWEEP;
	if (scanner->waiting[swept].count > CH_MAX(scanner->next_sweep, first_sweep))
		sweep(scanner, swept);
}

static bool should_stop(const struct ch_scanner *scanner, enum ch_turn turn, size_t fewest)
{
	const struct ch_lane *lane = scanner->lane;
	if (lane)
		return lane->mail.count >= lane->most_mail || lane->given_up.count >= MOST_GIVEN_UP ||
		       (scanner->graph->has_references && ch_references_run_low(&lane->reference_room));
	return scanner->followed >= fewest && scanner->waiting[turn].count >= CH_MANY_POINTERS;
}

// Once the deferred nodes have begun, they keep the batches full. Lanes all begin together.
static bool wants_deferred(const struct ch_scanner *scanner, const struct pipeline *line)
{
	size_t waiting = scanner->waiting[scanner->deferred.turn].count;
	return scanner->deferred.count &&
	       (scanner->deferred.is_running ? waiting < BATCH
	                                     : !scanner->lane && !waiting && !line->in_flight);
}

// Leaks come in the order of addresses and need no look-up, so they pass the worklist by.
static void start_at_some_leaks(struct ch_scanner *scanner, struct batch *batch)
{
	ch_block blocks[CH_MOST_TAKEN];
	size_t left = ch_take_deferred(scanner, &scanner->deferred, scanner->lane, blocks);
	scanner->followed += left;
	struct ch_pointer pointer = {.place = ch_own_words(scanner), .way = scanner->deferred.way};
	while (left) {
		for (; left && batch->count < BATCH; batch->count++) {
			pointer.source = blocks[--left];
			pointer.address = scanner->graph->blocks->address[pointer.source];
			batch->pointers[batch->count] = pointer;
			batch->floors[batch->count] = pointer.source;
			batch->offsets[batch->count] = 0;
		}
		fetch_bytes(scanner, batch);
		finish(scanner, batch, false);
	}
}

// The first in which a pointer waits, or one after `last`.
static enum ch_turn first_turn(const struct ch_scanner *scanner, enum ch_turn last)
{
	enum ch_turn turn = 0;
	while (turn <= last && !scanner->waiting[turn].count)
		turn++;
	return turn;
}

// For a lane. It goes on until a leak leads to something that comes before the next.
static void start_at_leaks(struct ch_scanner *scanner, struct pipeline *line, size_t most)
{
	const enum ch_turn turn = scanner->deferred.turn;
	while (scanner->deferred.count && !line->in_flight && first_turn(scanner, turn) > turn &&
	       scanner->followed < most && !should_stop(scanner, turn, 0)) {
		start_at_some_leaks(scanner, batch_at(line, 0));
		sweep_if_due(scanner, turn);
	}
}

void ch_worklist_follow(struct ch_scanner *scanner, enum ch_turn last, size_t fewest, size_t most)
{
	struct pipeline line;
	pipeline_init(&line);
	for (bool is_stopping = false;;) {
		if (!is_stopping && wants_deferred(scanner, &line)) {
			if (scanner->deferred.way)
				start_at_leaks(scanner, &line, most);
			else
				ch_resume_deferred(scanner, &scanner->deferred, scanner->lane);
			scanner->deferred.is_running = scanner->deferred.count;
		}
		enum ch_turn end = scanner->deferred.count ? CH_MIN(scanner->deferred.turn, last) : last;
		enum ch_turn turn = first_turn(scanner, end);
		is_stopping |=
		    turn <= end && (scanner->followed >= most || should_stop(scanner, turn, fewest));
		// A turn is over only when the pointers in flight have added nothing to it.
		bool goes_on = turn <= end && !is_stopping && !has_earlier_turn(&line, turn);
		if (!goes_on && !line.in_flight)
			break;
		if (line.in_flight || !follow_few(scanner, &scanner->waiting[turn])) {
			if (goes_on)
				take(scanner, &scanner->waiting[turn], turn, batch_at(&line, STEPS - 1));
			advance(scanner, &line, false);
		}
		sweep_if_due(scanner, turn);
		if (!scanner->lane)
			ch_progress_set(scanner->options->progress, scanner->graph->reached);
	}
}

void ch_worklist_run(struct ch_scanner *scanner, enum ch_turn last)
{
	if (scanner->lanes && !scanner->newly_reached)
		ch_lanes_run(scanner->lanes, last);
	else
		ch_worklist_follow(scanner, last, SIZE_MAX, SIZE_MAX);
}
