// Matching the user's hints to places in the owner tree.
#pragma once

#include "src/analysis/trace/tracer.h"

// What the untyped pointers at this node point to; NULL without a hint. The longest match wins.
const struct ch_type *ch_hinted_target(struct ch_tracer *tracer, struct ch_node *node);

// Warns of hints that name no known type or matched nothing.
void ch_hints_report(struct ch_tracer *tracer, ch_warnings *warnings);
