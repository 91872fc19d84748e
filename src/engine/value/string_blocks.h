// The blocks that are there to hold one string: a string's buffer, a header with its characters,
// and a C string.
#pragma once

#include "src/engine/type/typing.h"
#include "src/engine/value/strings.h"

struct ch_string_blocks;

// The typing must have kept its strings, and outlive the result.
struct ch_string_blocks *ch_string_blocks_create(struct ch_reader reader,
                                                 const struct ch_typing *typing);
void ch_string_blocks_destroy(struct ch_string_blocks *blocks);

// False for any other block. The characters lie in the block.
bool ch_string_blocks_read(struct ch_string_blocks *blocks, ch_block block, struct ch_string *ret);
