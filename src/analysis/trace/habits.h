// What a member's pointers have in common over the whole heap, where one pointer says too little.
#pragma once

#include "src/analysis/trace/tracer.h"

// The site's rank, as an earlier pass may have changed it.
enum ch_rank ch_learnt_rank(const struct ch_tracer *tracer, const struct ch_site *site);

// After a pass, changes the rank of two kinds of member. One borrows: many of its instances point
// at one block, or its targets are mostly in a chain, a table or a container. The other is a table
// of all there are, of which only some are in a chain, such as a run queue.
void ch_learn_ranks(struct ch_tracer *tracer);

// After the last pass: where a member often points to arrays, its single elements are arrays too.
void ch_settle_arrays(struct ch_tracer *tracer);
