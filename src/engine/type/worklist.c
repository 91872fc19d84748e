#include "src/engine/type/worklist.h"

#include "src/engine/type/deferred.h"

enum {
	BATCH = 32, // enough look-ups at once to hide the latency of memory
	FIRST_SWEEP = 1 << 14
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
    [CH_WAY_MORE_ELEMENTS] = ch_reach_more_elements,
    [CH_WAY_MORE_BUCKETS] = ch_reach_more_buckets,
    [CH_WAY_MORE_ARRAY] = ch_reach_more_array,
    [CH_WAY_MORE_WORDS] = ch_reach_more_words,
    [CH_WAY_TYPED] = ch_reach_typed,
    [CH_WAY_OPAQUE] = ch_reach_untyped,
    [CH_WAY_STRIPPED] = ch_reach_stripped,
    [CH_WAY_WORD] = ch_reach_untyped,
};

void ch_worklist_grow(ch_pointer_stack *stack)
{
	stack->capacity = CH_MAX(2 * stack->capacity, 64);
	stack->items = ch_realloc(stack->items, stack->capacity, sizeof(*stack->items));
}

uint32_t ch_reference_add(struct ch_scanner *scanner, uint64_t from)
{
	const struct ch_source *source = &scanner->source;
	struct ch_graph *graph = scanner->graph;
	uint64_t offset = ch_range_contains(source->extent, from) ? from - source->extent.start : 0;
	if (graph->references.count == UINT32_MAX - 1)
		ch_out_of_memory();
	CH_PUSH(&graph->references,
	        (struct ch_reference){source->block, CH_NO_BLOCK, CH_MIN(offset, UINT32_MAX),
	                              source->vertex, 0});
	return graph->references.count - 1;
}

// Pointers on their way through the steps below. Each step starts the loads that the next one
// needs, and works on another batch, so that those have arrived by then.
struct batch {
	size_t count;
	enum ch_turn turn;
	struct ch_pointer pointers[BATCH];
	ch_block floors[BATCH];
	uint32_t offsets[BATCH];
};

static void take(struct ch_scanner *scanner, ch_pointer_stack *stack, struct batch *batch)
{
	ch_pointer_stack left = *stack;
	size_t count = 0;
	for (; count < BATCH && left.count; count++) {
		batch->pointers[count] = ch_worklist_pop(scanner, &left);
		__builtin_prefetch(ch_index_cell(scanner->index, batch->pointers[count].address));
	}
	batch->count = count;
	stack->count = left.count;
}

static void fetch_entries(struct ch_scanner *scanner, struct batch *batch, bool with_sizes)
{
	const struct ch_index *index = scanner->index;
	for (size_t i = 0; i < batch->count; i++) {
		ch_block floor = batch->floors[i] =
		    ch_index_floor(index, batch->pointers[i].address, &batch->offsets[i]);
		if (floor == CH_NO_BLOCK)
			continue;
		__builtin_prefetch(&scanner->graph->entries[floor]);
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
		if (floor == CH_NO_BLOCK || scanner->graph->entries[floor].arrival ||
		    pointer->way == CH_WAY_TEXT)
			continue;
		const uint8_t *bytes = ch_index_bytes(scanner->index, pointer->address, 1);
		if (!bytes)
			continue;
		bool is_node = pointer->way == CH_WAY_NODE;
		__builtin_prefetch(bytes);
		__builtin_prefetch(bytes + (is_node ? 31 : 63));
		if (is_node)
			ch_prefetch_deferred(scanner, floor);
		else
			__builtin_prefetch(bytes + 127);
	}
}

static void reach_batch(struct ch_scanner *scanner, const struct batch *batch)
{
	// The CPU drops some prefetches. In a loop of their own, the loads that then miss still
	// overlap.
	struct ch_hit hits[BATCH];
	for (size_t i = 0; i < batch->count; i++)
		hits[i] = ch_index_settle(scanner->index, batch->pointers[i].address, batch->floors[i],
		                          batch->offsets[i]);
	for (size_t i = 0; i < batch->count; i++)
		ways[batch->pointers[i].way](scanner, &batch->pointers[i], &hits[i]);
}

// A pointer to a block that is not firm goes back to wait.
static void sweep_batch(struct ch_scanner *scanner, const struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		const struct ch_pointer *pointer = &batch->pointers[i];
		ch_block floor = batch->floors[i];
		if (floor == CH_NO_BLOCK || !scanner->graph->entries[floor].is_firm) {
			ch_worklist_put(scanner, CH_TURN_TYPED, *pointer);
		} else if (!ch_reach_firm_object(scanner, pointer, floor, batch->offsets[i])) {
			struct ch_hit hit =
			    ch_index_settle(scanner->index, pointer->address, floor, batch->offsets[i]);
			if (hit.block == CH_NO_BLOCK)
				ch_worklist_put(scanner, CH_TURN_TYPED, *pointer);
			else
				ways[pointer->way](scanner, pointer, &hit);
		}
	}
}

enum {
	STEPS = 4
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

// False once it is empty.
static bool advance(struct ch_scanner *scanner, struct pipeline *line, bool is_sweep)
{
	struct batch *oldest = batch_at(line, 0), *newest = batch_at(line, STEPS - 1);
	// Along one chain, there is nothing to overlap with.
	if (!line->in_flight && !is_sweep && newest->count < STEPS) {
		fetch_entries(scanner, newest, true);
		reach_batch(scanner, newest);
		newest->count = 0;
		return false;
	}
	fetch_entries(scanner, batch_at(line, 2), !is_sweep);
	if (is_sweep) {
		sweep_batch(scanner, oldest);
	} else {
		fetch_bytes(scanner, batch_at(line, 1));
		reach_batch(scanner, oldest);
	}
	line->in_flight += newest->count - oldest->count;
	oldest->count = 0;
	line->oldest++;
	return line->in_flight;
}

static bool has_earlier_turn(const struct pipeline *line, enum ch_turn turn)
{
	bool has_any = false;
	for (unsigned i = 0; line->in_flight && i < STEPS; i++)
		has_any |= line->batches[i].count && line->batches[i].turn < turn;
	return has_any;
}

// Plain pointers wait for every container, and a large heap has millions. Those whose block is
// already settled need not.
static void sweep(struct ch_scanner *scanner)
{
	ch_pointer_stack swept = scanner->waiting[CH_TURN_TYPED];
	scanner->waiting[CH_TURN_TYPED] = (ch_pointer_stack){0};
	size_t before = swept.count;
	struct pipeline line;
	pipeline_init(&line);
	do {
		take(scanner, &swept, batch_at(&line, STEPS - 1));
		// What is kept must not take its memory twice.
		if (swept.capacity - swept.count > FIRST_SWEEP) {
			swept.capacity = swept.count;
			swept.items = ch_realloc(swept.items, swept.capacity, sizeof(*swept.items));
		}
	} while (advance(scanner, &line, true));
	CH_ARRAY_RELEASE(&swept);
	size_t kept = scanner->waiting[CH_TURN_TYPED].count;
	scanner->next_sweep = kept + (8 * kept > 7 * before ? kept : kept / 2);
}

void ch_worklist_run(struct ch_scanner *scanner, enum ch_turn last)
{
	struct pipeline line;
	pipeline_init(&line);
	for (;;) {
		// Once the deferred nodes have begun, they keep the batches full.
		while (scanner->deferred.count && (scanner->deferred.is_running || !line.in_flight) &&
		       scanner->waiting[CH_TURN_OWNING].count <
		           (scanner->deferred.is_running ? 2 * BATCH : 1)) {
			scanner->deferred.is_running = true;
			ch_scan_deferred(scanner);
			if (scanner->waiting[CH_TURN_TYPED].count > CH_MAX(scanner->next_sweep, FIRST_SWEEP))
				sweep(scanner);
		}
		scanner->deferred.is_running &= scanner->deferred.count > 0;
		enum ch_turn turn = 0;
		while (turn <= last && !scanner->waiting[turn].count)
			turn++;
		// A turn is over only when the pointers in flight have added nothing to it.
		if (turn <= last && !has_earlier_turn(&line, turn) && (!turn || !scanner->deferred.count)) {
			struct batch *newest = batch_at(&line, STEPS - 1);
			take(scanner, &scanner->waiting[turn], newest);
			newest->turn = turn;
		} else if (!line.in_flight && !scanner->deferred.count) {
			break;
		}
		advance(scanner, &line, false);
		if (turn == CH_TURN_OWNING &&
		    scanner->waiting[CH_TURN_TYPED].count > CH_MAX(scanner->next_sweep, FIRST_SWEEP))
			sweep(scanner);
		ch_progress_set(scanner->options->progress, scanner->graph->reached);
	}
}
