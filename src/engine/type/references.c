#include "src/engine/type/references.h"

enum {
	FEWEST_SET_ASIDE = 64 * CH_LANE_SCALE,
	FEW = FEWEST_SET_ASIDE / 4
};

// Returns the first.
static uint32_t extend(struct ch_graph *graph, size_t count)
{
	__auto_type all = &graph->references;
	if (all->count + count >= UINT32_MAX)
		ch_out_of_memory();
	all->count += count;
	if (all->count > all->capacity) {
		all->capacity = 2 * all->count;
		all->items = ch_realloc(all->items, all->capacity, sizeof(*all->items));
	}
	return all->count - count;
}

static uint32_t next_number(struct ch_scanner *scanner)
{
	if (!scanner->lane)
		return extend(scanner->graph, 1);
	struct ch_reference_room *room = &scanner->lane->reference_room;
	if (!room->current.count) {
		room->current = room->spare;
		room->spare.count = 0;
	}
	if (!room->current.count)
		ch_give_up();
	room->current.count--;
	room->taken++;
	return room->current.first++;
}

uint32_t ch_reference_add(struct ch_scanner *scanner, uint64_t from)
{
	const struct ch_source *source = &scanner->source;
	uint64_t offset = ch_range_contains(source->extent, from) ? from - source->extent.start : 0;
	uint32_t number = next_number(scanner);
	scanner->graph->references.items[number] = (struct ch_reference){
	    source->block, CH_NO_BLOCK, CH_MIN(offset, UINT32_MAX), source->vertex, 0};
	return number;
}

uint32_t ch_reference_copy(struct ch_scanner *scanner, uint32_t reference)
{
	uint32_t number = next_number(scanner);
	scanner->graph->references.items[number] = scanner->graph->references.items[reference];
	return number;
}

void ch_references_set_aside(struct ch_graph *graph, struct ch_reference_room *room)
{
	if (!room->spare.count) {
		room->spare.count = CH_MAX(CH_MIN(2ULL * room->taken, UINT32_MAX), FEWEST_SET_ASIDE);
		room->spare.first = extend(graph, room->spare.count);
	}
	room->taken = 0;
}

bool ch_references_run_low(const struct ch_reference_room *room)
{
	return !room->spare.count && room->current.count < FEW;
}

void ch_references_give_back(struct ch_graph *graph, const struct ch_reference_room *room)
{
	const struct ch_reference nowhere = {.source = CH_NO_BLOCK, .target = CH_NO_BLOCK};
	for (uint32_t i = 0; i < room->current.count; i++)
		graph->references.items[room->current.first + i] = nowhere;
	for (uint32_t i = 0; i < room->spare.count; i++)
		graph->references.items[room->spare.first + i] = nowhere;
}
