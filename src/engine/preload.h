// Reads a dump in before it is searched.
#pragma once

#include "base/model/memory.h"
#include "base/progress.h"

// From a cold cache this reads in long runs where the analysis would seek, and from a warm one it
// maps the pages on all threads at once. It does little for a dump that is small, or too large to
// stay in memory.
void ch_preload(const struct ch_memory *memory, unsigned jobs, struct ch_progress *progress);
