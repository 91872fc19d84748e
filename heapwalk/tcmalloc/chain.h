// Following a list of free objects of one class across spans, and marking them as unused.
#pragma once

#include "heapwalk/tcmalloc/state.h"

struct ch_tc_chain {
	struct ch_tc *tc;
	unsigned class;
	CH_ARRAY(uint64_t) bits; // marked, and neither kept nor undone yet; the caller releases it
	uint64_t last;           // the last object reached
	uint64_t stray;          // where the last link leads
	bool whole;              // it ended in a null link
	uint64_t steps_left;     // over all lists, since one that is undone may be followed again
};

struct ch_tc_chain ch_tc_chain_start(struct ch_tc *tc);
// Marks one object. False unless it is an object of the class, and was not marked.
bool ch_tc_chain_take(struct ch_tc_chain *chain, uint64_t object);
// Takes objects until a link is null or wrong, or the chain has `most`.
void ch_tc_chain_follow(struct ch_tc_chain *chain, uint64_t object, uint64_t most);
// Where the last list that was followed ended.
struct ch_tc_break ch_tc_chain_break(const struct ch_tc_chain *chain);
// Leaves the marked objects marked, as cached.
void ch_tc_chain_keep(struct ch_tc_chain *chain);
void ch_tc_chain_undo(struct ch_tc_chain *chain);
