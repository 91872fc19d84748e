// The queues of pointers that wait to be followed, and the order in which they are drained.
#pragma once

#include "src/analysis/trace/tracer.h"

// The rare parts of ch_follow.
struct ch_queue *ch_queue_add(struct ch_tracer *tracer, struct ch_site *site,
                              const struct ch_way *way);
void ch_queue_schedule(struct ch_tracer *tracer, struct ch_queue *queue);
uint32_t ch_edge_record(struct ch_tracer *tracer, const struct ch_site *site, uint64_t from,
                        uint64_t to);

static inline void ch_enqueue(struct ch_tracer *tracer, struct ch_queue *queue, struct ch_item item)
{
	ch_backlog_add(&tracer->stationery, &queue->items, item.address, item.used,
	               ch_key_pair(item.edge, item.spare));
	if (!queue->is_scheduled)
		ch_queue_schedule(tracer, queue);
}

// Queues a pointer that lies at the address `from`. It is inlined so that the item stays in
// registers: written to the stack in pieces and read back whole, it would stall the CPU.
__attribute__((always_inline)) static inline void ch_follow(struct ch_tracer *tracer,
                                                            struct ch_site *site,
                                                            const struct ch_way *way, uint64_t from,
                                                            struct ch_item item)
{
	struct ch_queue *queue = site->queues;
	while (queue && (queue->way != way || queue->is_held_back))
		queue = queue->next;
	if (!queue)
		queue = ch_queue_add(tracer, site, way);
	if (tracer->records_edges)
		item.edge = ch_edge_record(tracer, site, from, item.address);
	ch_enqueue(tracer, queue, item);
}

// Moves an item that is being reached to another way, or to a later turn.
void ch_requeue(struct ch_tracer *tracer, struct ch_site *site, const struct ch_way *way,
                unsigned tier, const struct ch_item *item);

// Changes the rank of the site's plain pointers. Its queues must be empty.
void ch_site_set_rank(struct ch_site *site, enum ch_rank rank);

// When an edge of this rank has its turn, given the strongest rank known to reach its target.
unsigned ch_tier_of(enum ch_rank rank, enum ch_rank strongest, enum ch_band band);

// Follows pointers until none waits.
void ch_agenda_run(struct ch_tracer *tracer);
// The same, but stops when it is the turn of untyped words.
void ch_agenda_run_typed(struct ch_tracer *tracer);
