#include "src/analysis/trace/agenda.h"

#include "src/analysis/trace/scan.h"

enum {
	TIER_GLOBAL = 0, // three each: unique, shared, and plain pointers
	TIER_LOCAL = 3,
	TIER_RIVAL = 6, // a plain pointer to a block that a chain or a table holds
	TIER_REFERENCE,
	TIER_OPAQUE = TIER_REFERENCE + 2,
	TIER_WORD = TIER_OPAQUE + 2, // two for each band: to a block's start, and into it
	TIER_HELD_BACK = TIER_WORD + 2 * (CH_BAND_STACK_WORDS + 1),
	TIER_LAST = TIER_HELD_BACK + CH_RANK_NONE,
};

// Enough look-ups at once to hide the latency of memory.
enum {
	BATCH = 16
};

unsigned ch_tier_of(enum ch_rank rank, enum ch_rank strongest, enum ch_band band)
{
	bool is_local = band != CH_BAND_GLOBAL;
	// The stronger edge may lie on a cycle that only this one leads to, so it waits but is kept.
	if (CH_MIN(rank, CH_RANK_WORD) > strongest)
		return rank <= CH_RANK_POINTER && strongest >= CH_RANK_LINK ? TIER_RIVAL
		                                                            : TIER_HELD_BACK + rank;
	if (rank <= CH_RANK_POINTER)
		return (is_local ? TIER_LOCAL : TIER_GLOBAL) + CH_MIN(rank, CH_RANK_LINK);
	if (rank <= CH_RANK_OPAQUE)
		return (rank == CH_RANK_OPAQUE ? TIER_OPAQUE : TIER_REFERENCE) + is_local;
	return TIER_WORD + 2 * band + (rank == CH_RANK_INTERIOR);
}

static bool comes_before(const struct ch_queue *a, const struct ch_queue *b)
{
	const struct ch_node *x = a->site->place.node, *y = b->site->place.node;
	const uint64_t keys[][2] = {
	    {a->tier, b->tier},
	    {a->distance, b->distance},
	    {a->rank == CH_RANK_POINTER, b->rank == CH_RANK_POINTER},
	    {x->origin.order, y->origin.order},
	    {x->depth, y->depth},
	    {a->site->slot->offset, b->site->slot->offset},
	    {x->path_hash, y->path_hash},
	    {a->way->rank, b->way->rank},
	};
	for (size_t i = 0; i < CH_LENGTH(keys); i++) {
		if (keys[i][0] != keys[i][1])
			return keys[i][0] < keys[i][1];
	}
	return false;
}

void ch_queue_schedule(struct ch_tracer *tracer, struct ch_queue *queue)
{
	// An untyped pointer adds no step to a path, so its distance is counted as it is found.
	const struct ch_site *site = queue->site;
	const struct ch_node *node = site->slot->link ? site->scope->place.node : site->place.node;
	queue->distance = queue->rank >= CH_RANK_OPAQUE ? tracer->distance + 1 : node->hops;
	queue->is_scheduled = true;

	CH_PUSH(&tracer->agenda, queue);
	struct ch_queue **heap = tracer->agenda.items;
	size_t at = tracer->agenda.count - 1;
	for (; at && comes_before(queue, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = queue;
}

static struct ch_queue *take_first(struct ch_tracer *tracer)
{
	struct ch_queue **heap = tracer->agenda.items;
	size_t count = --tracer->agenda.count, at = 0;
	struct ch_queue *first = heap[0], *last = heap[count];
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return first;
}

struct ch_queue *ch_queue_add(struct ch_tracer *tracer, struct ch_site *site,
                              const struct ch_way *way)
{
	ch_site_open(tracer, site);
	struct ch_queue *queue = CH_ARENA_NEW(&tracer->arena, struct ch_queue);
	queue->site = site;
	queue->way = way;
	queue->rank = way->rank == CH_RANK_NONE ? site->rank : way->rank;
	queue->tier = ch_tier_of(queue->rank, CH_RANK_NONE, site->place.node->origin.band);
	if (way->comes_last)
		queue->tier = TIER_LAST;
	CH_PUSH(&tracer->queues, queue);

	struct ch_queue **end = &site->queues;
	while (*end)
		end = &(*end)->next;
	return *end = queue;
}

void ch_site_set_rank(struct ch_site *site, enum ch_rank rank)
{
	site->rank = rank;
	for (struct ch_queue *queue = site->queues; queue; queue = queue->next) {
		if (queue->way->rank != CH_RANK_NONE)
			continue;
		queue->rank = rank;
		if (!queue->is_held_back)
			queue->tier = ch_tier_of(rank, CH_RANK_NONE, site->place.node->origin.band);
	}
}

uint32_t ch_edge_record(struct ch_tracer *tracer, const struct ch_site *site, uint64_t from,
                        uint64_t to)
{
	const struct ch_source *source = &tracer->source;
	uint64_t offset = ch_range_contains(source->extent, from) ? from - source->extent.start : 0;
	if (tracer->edges.count == UINT32_MAX - 1)
		ch_out_of_memory();
	CH_PUSH(&tracer->edges, (struct ch_edge){source->block, ch_index_find(tracer->index, to).block,
	                                         CH_MIN(offset, UINT32_MAX), site->place.node->id});
	return tracer->edges.count - 1;
}

void ch_requeue(struct ch_tracer *tracer, struct ch_site *site, const struct ch_way *way,
                unsigned tier, const struct ch_item *item)
{
	struct ch_queue *queue = site->queues;
	while (queue && (queue->way != way || queue->tier != tier))
		queue = queue->next;
	if (!queue) {
		queue = ch_queue_add(tracer, site, way);
		queue->is_held_back = queue->tier != tier;
		queue->tier = tier;
	}
	ch_enqueue(tracer, queue, *item);
}

// Items on their way through the steps below. Each step starts the loads that the next one needs,
// and works on another batch, so that those have arrived by then.
struct batch {
	size_t count;
	struct ch_item items[BATCH];
	ch_block floors[BATCH];
	bool is_start[BATCH];
};

static void fetch_cells(struct ch_tracer *tracer, struct ch_backlog *backlog, struct batch *batch)
{
	batch->count = ch_backlog_take(&tracer->stationery, backlog, BATCH, batch->items);
	for (size_t i = 0; i < batch->count; i++)
		__builtin_prefetch(ch_index_cell(tracer->index, batch->items[i].address));
}

static void fetch_blocks(struct ch_tracer *tracer, struct batch *batch, bool with_content)
{
	const struct ch_index *index = tracer->index;
	for (size_t i = 0; i < batch->count; i++) {
		uint64_t address = batch->items[i].address;
		ch_block floor = batch->floors[i] = ch_index_floor(index, address, &batch->is_start[i]);
		if (floor == CH_NO_BLOCK)
			continue;
		__builtin_prefetch(&tracer->marks[floor]);
		__builtin_prefetch(&index->blocks->size[floor]);
		if (!batch->is_start[i])
			__builtin_prefetch(&index->blocks->address[floor]);
		const uint8_t *bytes = with_content ? ch_index_bytes(index, address, 1) : NULL;
		if (bytes) {
			__builtin_prefetch(bytes);
			__builtin_prefetch(bytes + 63);
		}
	}
}

static void reach_item(struct ch_tracer *tracer, struct ch_queue *queue, const struct ch_item *item,
                       const struct ch_hit *hit)
{
	tracer->source = (struct ch_source){.block = CH_NO_BLOCK};
	if (tracer->records_edges)
		tracer->source.block = tracer->edges.items[item->edge].source;
	queue->way->reach(tracer, queue, item, hit);
}

// The CPU drops some prefetches. In a loop of their own, the loads that then miss still overlap.
static void reach_batch(struct ch_tracer *tracer, struct ch_queue *queue, const struct batch *batch)
{
	struct ch_hit hits[BATCH];
	for (size_t i = 0; i < batch->count; i++)
		hits[i] = ch_index_settle(tracer->index, batch->items[i].address, batch->floors[i],
		                          batch->is_start[i]);
	for (size_t i = 0; i < batch->count; i++)
		reach_item(tracer, queue, &batch->items[i], &hits[i]);
}

static void reach_all(struct ch_tracer *tracer, struct ch_queue *queue, struct ch_backlog *backlog)
{
	struct batch batches[3], *first = &batches[0], *second = &batches[1], *third = &batches[2];
	first->count = second->count = 0;
	// Late in a pass, most pointers lead to blocks that are taken, and whose bytes are not read.
	bool with_content = !queue->way->skips_content;
	do {
		fetch_cells(tracer, backlog, third);
		fetch_blocks(tracer, second, with_content);
		size_t claimed = tracer->claimed;
		reach_batch(tracer, queue, first);
		if (first->count)
			with_content = !queue->way->skips_content && tracer->claimed > claimed;
		ch_progress_set(tracer->progress, tracer->claimed);
		struct batch *done = first;
		first = second;
		second = third;
		third = done;
	} while (first->count || second->count);
}

// Taken in the order of their addresses, blocks share pages and cache lines. So, as a rule, do the
// blocks that they point to, which were allocated at about the same time.
static void reach_generation(struct ch_tracer *tracer, struct ch_queue *queue)
{
	struct ch_backlog generation = ch_backlog_close(&queue->items);
	if (generation.count == 1) {
		struct ch_item item;
		ch_backlog_take(&tracer->stationery, &generation, 1, &item);
		struct ch_hit hit = ch_index_find(tracer->index, item.address);
		reach_item(tracer, queue, &item, &hit);
		ch_progress_set(tracer->progress, tracer->claimed);
		return;
	}
	if (ch_backlog_is_scattered(&generation))
		ch_backlog_sort(&tracer->stationery, &generation, tracer->index);
	reach_all(tracer, queue, &generation);
}

// A typed queue is drained of what it adds to itself too, so that one owner gets a whole chain.
// An untyped one gives way after each generation, so that the nearest holder wins.
static void drain(struct ch_tracer *tracer, struct ch_queue *queue)
{
	tracer->distance = queue->distance;
	queue->is_scheduled = queue->rank < CH_RANK_OPAQUE;
	bool drains_itself = queue->is_scheduled;
	do
		reach_generation(tracer, queue);
	while (drains_itself && queue->items.count);
	if (drains_itself)
		queue->is_scheduled = false;
}

void ch_agenda_run(struct ch_tracer *tracer)
{
	while (tracer->agenda.count)
		drain(tracer, take_first(tracer));
}

void ch_agenda_run_typed(struct ch_tracer *tracer)
{
	while (tracer->agenda.count && tracer->agenda.items[0]->tier < TIER_WORD)
		drain(tracer, take_first(tracer));
}
