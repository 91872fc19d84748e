// Groups the blocks that no root reaches.
#pragma once

#include "src/analysis/trace/tracer.h"

// Adds the blocks that overlap the range and are not yet claimed.
void ch_add_unreached(const struct ch_tracer *tracer, struct ch_range range, ch_block_list *list);
// Claims these blocks and what they hold, in the unknown state, and returns how many that makes.
// The list may have repeats.
size_t ch_claim_without_verdict(struct ch_tracer *tracer, const char *label,
                                const ch_block_list *blocks);
// Claims every block that is left. With `are_leaks` false, roots are missing and their state is
// unknown.
void ch_claim_unreached(struct ch_tracer *tracer, bool are_leaks);
