// Most blocks are new, and just like one that the same place led to before. Where the block's size
// and its vtable, or its size alone, decide what it is, that answer is used again.
#pragma once

#include "src/engine/type/scanner.h"

// For a block that has no edge yet. True if it now has one, and has been scanned.
bool ch_follow_precedent(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         const struct ch_hit *hit);
// For such a block, and the reading that the pointer gives it and agrees with.
void ch_set_precedent(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      const struct ch_hit *hit, uint32_t kind, uint32_t reading);
