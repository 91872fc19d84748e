// What a member's pointers have in common over the whole heap, where one pointer says too little.
#pragma once

#include "src/analysis/trace/tracer.h"

// Whether the site was found, in an earlier pass, to point at what others own.
bool ch_site_borrows(const struct ch_tracer *tracer, const struct ch_site *site);

// After a pass: finds the members that point at what others own, because many of them point at one
// block, or because their targets are mostly in a chain, a table or a container. Each that took
// blocks all the same is an upset.
void ch_learn_borrowers(struct ch_tracer *tracer);

// After the last pass: where a member often points to arrays, its single elements are arrays too.
void ch_settle_arrays(struct ch_tracer *tracer);
