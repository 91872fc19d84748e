// What the parent's other threads held is no leak of a forked child's.
#pragma once

#include "src/analysis/roots.h"

// Claims the unreached blocks that such threads held or may have held, and warns if there were any.
void ch_claim_for_parent_threads(struct ch_tracer *tracer, const struct ch_roots *roots,
                                 ch_warnings *warnings);
