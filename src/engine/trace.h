// Types the heap, with its pools cut into objects.
//
// A pool that lists its objects needs no more than one trace. For any other, a survey traces the
// heap to note the pointers into its slabs, and a last trace has the objects that those show. A
// first trace may give reason to suspect pools that no walker knows, which a survey then settles.
#pragma once

#include "src/engine/analysis.h"

// Gives the analysis its pools, mappings, index, roots and typing. Nothing in `foreign` is a root.
struct ch_error *ch_trace(const struct ch_process *process,
                          const struct ch_analysis_options *options, const ch_ranges *foreign,
                          struct ch_analysis *analysis);
