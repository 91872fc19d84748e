// Most pointers are just like one that the same place had before. Where a new block's size and its
// vtable, or its size alone, decide what it is, that answer is used again. So is the kind of the
// edge to a block that has its type already.
#pragma once

#include "src/engine/type/scanner.h"

// For a block that has no edge yet. True if it now has one, and has been scanned.
bool ch_follow_precedent(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         const struct ch_hit *hit);
// For such a block, and the reading that the pointer gives it and agrees with.
void ch_set_precedent(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      const struct ch_hit *hit, uint32_t kind, uint32_t reading);

// For a block whose reading is confirmed. True if the edge has been added.
bool ch_follow_later_precedent(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                               const struct ch_hit *hit);
// For such a block, and a pointer that agrees with that reading and adds nothing to it.
void ch_set_later_precedent(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                            const struct ch_hit *hit, uint32_t kind);
