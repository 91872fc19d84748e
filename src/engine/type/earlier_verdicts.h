// A heap with pools is traced up to three times, and its pointers disagree about the same blocks
// each time. So a trace starts from the verdicts of the one before it. They count for no more than
// those of an earlier pass: one that no pointer confirms is dropped.
#pragma once

#include "src/engine/type/scanner.h"

// After the passes from the roots. NULL if there is nothing to keep.
struct ch_earlier_verdicts *ch_verdicts_keep(const struct ch_scanner *scanner);
// Before the first pass, for the blocks that have not been cut since. `earlier` may be NULL.
void ch_verdicts_restore(struct ch_scanner *scanner, const struct ch_earlier_verdicts *earlier);
void ch_earlier_verdicts_destroy(struct ch_earlier_verdicts *earlier);
