// Groups the blocks that no root reaches.
#pragma once

#include "src/analysis/trace/tracer.h"

// Claims every block that is left. With `are_leaks` false, roots are missing and their state is
// unknown.
void ch_claim_unreached(struct ch_tracer *tracer, bool are_leaks);
