// A last search for pointers, before any block is called leaked.
#pragma once

#include "src/analysis/roots.h"

// Looks for the start of an unreached block at every unaligned offset of the roots, and of the
// reached blocks that have untyped bytes. Follows what it finds, until there is no more.
void ch_rescue_unaligned(struct ch_tracer *tracer, const struct ch_roots *roots);
