// The leak stage: groups the blocks that no root reaches. It reads the graph alone.
//
// A leak is direct when no other unreached block holds it. Of a cycle that nothing holds, the block
// that best explains it stands for the rest. The direct ones are grouped by type, and own what they
// hold as roots do. A word in text holds nothing here.
//
// In a pool that frees all its objects at once, an object that nothing holds is no leak of its own.
// It goes beneath the owner of its slab.
//
// A block that a stale word in reached memory leads to, however indirectly, is never a direct leak.
// If no leak holds it either, it goes under "(stale pointer)".
#pragma once

#include "src/engine/own/ownership.h"

typedef CH_ARRAY(ch_block) ch_block_list;

struct ch_grouper;

// NULL if every block is reached.
struct ch_grouper *ch_grouper_create(struct ch_ownership *ownership);

// Nor is it behind a stale word.
bool ch_is_ungrouped(const struct ch_grouper *grouper, ch_block block);
// Adds the blocks that overlap the range and are in no group yet.
void ch_add_ungrouped(const struct ch_grouper *grouper, struct ch_range range, ch_block_list *list);

// Groups these blocks and what they hold under a label, in this state, and returns how many that
// makes. The list may have repeats.
size_t ch_group_apart(struct ch_grouper *grouper, const char *label, const ch_block_list *blocks,
                      enum ch_state state);
size_t ch_ungrouped_count(const struct ch_grouper *grouper);

// Groups every block that is left, and destroys the grouper. With `are_leaks` false, roots are
// missing and their state is unknown.
void ch_group_leaks(struct ch_grouper *grouper, bool are_leaks);
