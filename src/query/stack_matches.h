// Which suppression matches each allocation stack.
#pragma once

#include "src/query/suppressions.h"

// For each call that allocated a leak, the suppression that LeakSanitizer would credit, or NULL:
// the first that matches the innermost frame that any matches. All that match such a stack are
// marked as used. The result is NULL if none does; release it with free().
struct ch_suppression **ch_match_stacks(const struct ch_snapshot *snapshot,
                                        ch_suppressions *suppressions);
