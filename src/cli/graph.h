// Suppressing a leak by its stack also suppresses what it holds, which only the references between
// blocks can tell. They are costly, so a dump is analysed again for them where they matter.
#pragma once

#include "src/cli/input.h"

// Replaces an analysis of the input's process with one that has the graph, if that is needed. For
// a snapshot that may be given suppressions later, `is_required` is false, and a large heap is then
// left without.
struct ch_error *ch_add_graph_for_suppressions(const struct ch_input *input, bool is_required,
                                               struct ch_analysis **analysis);
