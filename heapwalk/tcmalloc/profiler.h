// The memory of gperftools' heap profiler.
#pragma once

#include "heapwalk/tcmalloc/state.h"

// Marks it as no root. Its table has the address of every live block, and would hide every leak.
void ch_tc_claim_profiler(struct ch_tc *tc);
