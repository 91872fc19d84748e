// Without symbols, each word of a static table is a root of its own, and its growth is spread over
// hundreds of them.
#pragma once

#include "src/query/tree.h"

// Makes neighbouring words that grew alike the elements of a new root, `prog+0x4060..0x5058`.
void ch_join_tables(struct ch_tree *tree);
