// Free objects that a thread was moving when the dump caught it inside the allocator.
#pragma once

#include "heapwalk/tcmalloc/chain.h"

// Fills in `calls`, `busy` and which classes are locked.
void ch_tc_find_calls(struct ch_tc *tc);
// Follows a thread's list that disagrees with its length. False if no change in flight explains it.
bool ch_tc_follow_changing_list(struct ch_tc_chain *chain, struct ch_tc_list list);
// Looks for a batch of exactly this many bytes on its way from a thread's cache to a central list.
// Call it once every other list is marked.
void ch_tc_mark_leaving_batch(struct ch_tc_chain *chain, uint64_t bytes);
