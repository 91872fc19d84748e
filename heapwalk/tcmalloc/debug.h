// The debug allocator puts a header before each block, holds freed blocks back, and keeps its own
// tables in the same spans. So the objects of its spans are not the program's blocks.
#pragma once

#include "heapwalk/common/walker.h"

// Judges by the names of the modules, and by the live objects that the walk has found.
bool ch_tc_is_debug_build(const struct ch_walk *walk);
