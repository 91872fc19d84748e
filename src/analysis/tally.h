// From a finished traversal to the snapshot's tree, rows and edges.
#pragma once

#include "src/analysis/analysis.h"
#include "src/analysis/trace/tracer.h"

// The snapshot has a name table of its own, and gets only the names that it needs.
void ch_tally_heap(struct ch_tracer *tracer, enum ch_detail detail, struct ch_snapshot *snapshot);
