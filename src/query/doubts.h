// How sure each suspect of the heap is.
#pragma once

#include "src/query/evidence.h"

// Sets `confidence` and `reason` of the diff's suspects, which must all be of the heap.
void ch_judge_heap_suspects(struct ch_diff *diff, const struct ch_snapshot *const *snapshots,
                            const struct ch_evidence *evidence);
