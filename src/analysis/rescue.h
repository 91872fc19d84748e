// A last search for pointers, before any block is called leaked.
#pragma once

#include "src/analysis/roots.h"

// Looks for unreached blocks where tracing did not: at unaligned offsets of the roots and of
// untyped bytes, and in every word of a block whose type was inferred, since a wrong type may have
// passed a pointer off as padding. Follows what it finds, until there is no more.
void ch_rescue(struct ch_tracer *tracer, const struct ch_roots *roots);
