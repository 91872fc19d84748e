// The types and parents that a pool's headers state for its objects.
#pragma once

#include "src/engine/type/scanner.h"

static inline bool ch_has_stated_objects(const struct ch_scanner *scanner)
{
	return scanner->index->pieces && scanner->index->pieces->pools->stated.count;
}

// Also of a described pool's slot. The heap must have pieces.
struct ch_identity ch_stated_identity(struct ch_scanner *scanner, const struct ch_hit *hit);

// The kind for an edge of this kind. A pointer from outside the parent's family only borrows.
uint32_t ch_stated_kind(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                        const struct ch_hit *hit, uint32_t kind);

// Adds the edges from the parents that have been reached to their children, and follows those.
void ch_follow_stated_parents(struct ch_scanner *scanner);
