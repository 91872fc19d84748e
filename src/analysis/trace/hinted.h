// Matching the user's hints to places in the owner tree.
#pragma once

#include "src/analysis/trace/tracer.h"

// The hint that applies at this node, or NULL: the longest that matches, and of those the last.
// Sets the flag in `matches` of each that matches.
const struct ch_hint *ch_hint_for(struct ch_tracer *tracer, struct ch_node *node, bool *matches);
// What the untyped pointers at this node point to; NULL without a hint.
const struct ch_type *ch_hinted_target(struct ch_tracer *tracer, struct ch_node *node);

// Warns of each hint that gave no block a type, with the reason.
void ch_hints_report(struct ch_tracer *tracer, ch_warnings *warnings);
