// The queues of pointers that wait to be followed, and the order in which they are drained.
#pragma once

#include "src/analysis/trace/tracer.h"

// Queues a pointer that lies at the address `from`.
void ch_follow(struct ch_tracer *tracer, struct ch_site *site, const struct ch_way *way,
               uint64_t from, struct ch_item item);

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
