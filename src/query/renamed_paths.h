// Releases do not all give the same blocks the same owner, so a path that only one snapshot has
// need not be growth.
#pragma once

#include "src/query/tree.h"

// In a tree of all the snapshots' blocks, moves what the older kind has to the owners that the
// newer kind gives to like blocks. Returns whether there are both kinds. `is_older` is by snapshot.
bool ch_match_renamed_paths(struct ch_tree *tree, const struct ch_snapshot *const *snapshots,
                            const bool *is_older);
