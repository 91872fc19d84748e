// Names for threads that hold from one run of a program to the next, as their ids do not.
#pragma once

#include "base/model/snapshot.h"

// A name per thread of the snapshot: "main", or its outermost function that is not the runtime's,
// or else "thread". Namesakes are numbered in the order of their ids: "worker", "worker #2".
const char **ch_thread_names(const struct ch_snapshot *snapshot, struct ch_arena *arena);
