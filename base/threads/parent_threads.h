// The child of a fork has all of its parent's memory, but only the thread that forked. The others
// are known by descriptors that belong to no thread of the process, and yet never saw theirs end.
#pragma once

#include "base/map.h"
#include "base/threads/descriptor.h"

typedef CH_ARRAY(struct ch_descriptor) ch_descriptors;

// Adds those of the process's own threads to the set. False if some are not known.
bool ch_collect_thread_pointers(const struct ch_process *process, struct ch_map *pointers);
// Adds the parent's other threads whose descriptors start in the ranges, which must be disjoint.
void ch_find_parent_threads(const struct ch_process *process, const ch_ranges *where,
                            ch_descriptors *found);
// The thread has ended, and nothing has joined or detached it.
bool ch_thread_awaits_join(const struct ch_memory *memory, uint64_t descriptor);
