// Which owners explain the growth between the first and the last snapshot of a tree.
#pragma once

#include "src/query/suspect.h"

// Adds them in no order. Returns the growth of all owners that grew.
uint64_t ch_suspects_find(const struct ch_tree *tree, ch_suspects *suspects);
