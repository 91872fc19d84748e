#include "src/engine/type/worklist.h"

#include "src/engine/type/deferred.h"

enum {
	BATCH = 16, // enough look-ups at once to hide the latency of memory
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
	size_t count = 0, left = stack->count;
	for (; count < BATCH && left; count++) {
		struct ch_packed unit = stack->items[--left], more = {0};
		uint8_t flags = unit.first >> (CH_ADDRESS_BITS + 8);
		if (flags & CH_HAS_SECOND_UNIT)
			more = stack->items[--left];
		struct ch_pointer *pointer = &batch->pointers[count];
		pointer->address = unit.first % (UINT64_C(1) << CH_ADDRESS_BITS);
		pointer->used = more.first;
		pointer->place = scanner->places.items[unit.second >> 32];
		pointer->source = unit.second;
		pointer->spare = more.second >> 32;
		pointer->reference = more.second;
		pointer->way = unit.first >> CH_ADDRESS_BITS;
		pointer->flags = flags & ~CH_HAS_SECOND_UNIT;
		__builtin_prefetch(ch_index_cell(scanner->index, pointer->address));
	}
	batch->count = count;
	stack->count = left;
}

static void fetch_blocks(struct ch_scanner *scanner, struct batch *batch, bool with_content)
{
	const struct ch_index *index = scanner->index;
	for (size_t i = 0; i < batch->count; i++) {
		uint64_t address = batch->pointers[i].address;
		ch_block floor = batch->floors[i] = ch_index_floor(index, address, &batch->offsets[i]);
		if (floor == CH_NO_BLOCK)
			continue;
		__builtin_prefetch(&scanner->graph->entries[floor]);
		__builtin_prefetch(&index->blocks->size[floor]);
		if (batch->offsets[i] == CH_FAR)
			__builtin_prefetch(&index->blocks->address[floor]);
		const uint8_t *bytes = with_content && batch->pointers[i].way != CH_WAY_TEXT
		                           ? ch_index_bytes(index, address, 1)
		                           : NULL;
		if (bytes) {
			__builtin_prefetch(bytes);
			bool is_node = batch->pointers[i].way == CH_WAY_NODE;
			__builtin_prefetch(bytes + (is_node ? 31 : 63));
			if (is_node && scanner->deferred.bits)
				ch_prefetch_deferred(scanner, floor);
			else if (!is_node)
				__builtin_prefetch(bytes + 127);
		}
	}
}

// With `only_firm`, a pointer to any other block goes back to wait.
static void reach_batch(struct ch_scanner *scanner, const struct batch *batch, bool only_firm)
{
	// The CPU drops some prefetches. In a loop of their own, the loads that then miss still
	// overlap.
	struct ch_hit hits[BATCH];
	for (size_t i = 0; i < batch->count; i++)
		hits[i] = ch_index_settle(scanner->index, batch->pointers[i].address, batch->floors[i],
		                          batch->offsets[i]);
	for (size_t i = 0; i < batch->count; i++) {
		const struct ch_pointer *pointer = &batch->pointers[i];
		if (only_firm &&
		    (hits[i].block == CH_NO_BLOCK || !scanner->graph->entries[hits[i].block].is_firm))
			ch_worklist_put(scanner, CH_TURN_TYPED, *pointer);
		else
			ways[pointer->way](scanner, pointer, &hits[i]);
	}
}

struct pipeline {
	struct batch batches[3];
	struct batch *first, *second, *third;
};

static void pipeline_init(struct pipeline *line)
{
	line->first = &line->batches[0];
	line->second = &line->batches[1];
	line->third = &line->batches[2];
	line->first->count = line->second->count = line->third->count = 0;
}

// False once it is empty.
static bool advance(struct ch_scanner *scanner, struct pipeline *line, bool with_content,
                    bool only_firm)
{
	fetch_blocks(scanner, line->second, with_content);
	reach_batch(scanner, line->first, only_firm);
	struct batch *done = line->first;
	line->first = line->second;
	line->second = line->third;
	line->third = done;
	done->count = 0;
	return line->first->count || line->second->count;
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
		take(scanner, &swept, line.third);
		// What is kept must not take its memory twice.
		if (swept.capacity - swept.count > FIRST_SWEEP) {
			swept.capacity = swept.count;
			swept.items = ch_realloc(swept.items, swept.capacity, sizeof(*swept.items));
		}
	} while (advance(scanner, &line, false, true));
	CH_ARRAY_RELEASE(&swept);
	size_t kept = scanner->waiting[CH_TURN_TYPED].count;
	scanner->next_sweep = kept + (8 * kept > 7 * before ? kept : kept / 2);
}

void ch_worklist_run(struct ch_scanner *scanner, enum ch_turn last)
{
	struct pipeline line;
	pipeline_init(&line);
	// Late in a pass, most pointers lead to blocks that are scanned, and whose bytes are not read.
	bool with_content = true;
	for (;;) {
		// Once the deferred nodes have begun, they keep the batches full.
		size_t in_flight = line.first->count + line.second->count;
		while (scanner->deferred.count && (scanner->deferred.is_running || !in_flight) &&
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
		bool is_early = (line.first->count && line.first->turn < turn) ||
		                (line.second->count && line.second->turn < turn);
		if (turn <= last && !is_early && (!turn || !scanner->deferred.count)) {
			take(scanner, &scanner->waiting[turn], line.third);
			line.third->turn = turn;
		} else if (!in_flight && !scanner->deferred.count) {
			break;
		}
		bool has_work = line.first->count;
		size_t reached = scanner->graph->reached;
		advance(scanner, &line, with_content, false);
		if (has_work)
			with_content = scanner->graph->reached > reached || scanner->is_among_unreached;
		if (turn == CH_TURN_OWNING &&
		    scanner->waiting[CH_TURN_TYPED].count > CH_MAX(scanner->next_sweep, FIRST_SWEEP))
			sweep(scanner);
		ch_progress_set(scanner->options->progress, scanner->graph->reached);
	}
}
