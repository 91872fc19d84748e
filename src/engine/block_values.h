// What the type stage saw in one block.
#pragma once

#include "src/engine/analysis.h"
#include "src/engine/type/typing.h"
#include "src/engine/value/string_blocks.h"

// Adds its outermost values, and stops once there are more than `most`. The analysis must have
// watched the block.
void ch_block_values(const struct ch_analysis *analysis, ch_block block, size_t most,
                     ch_typed_values *values);

// The string that the block is there to hold. False if it is no such block.
bool ch_block_string(struct ch_analysis *analysis, ch_block block, struct ch_string *ret);
