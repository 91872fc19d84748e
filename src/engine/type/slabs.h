// Pointers into the slabs of pools that lead to no piece.
//
// A survey notes where they lead. There, and where no walker knows the pool, the slab has a vertex
// of its own, from which all that is in no object is scanned.
#pragma once

#include "src/engine/type/scanner.h"

// True if the pointer is the slab's, and has been dealt with. The heap must have pieces.
bool ch_reach_any_slab(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       const struct ch_hit *hit);

static inline bool ch_reach_slab(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                                 const struct ch_hit *hit)
{
	return scanner->index->pieces && ch_reach_any_slab(scanner, pointer, hit);
}

// For a container whose storage is no block of its size. True if that storage is a whole slab.
bool ch_reach_slab_as_storage(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                              const struct ch_hit *hit, uint64_t size);

// Scans the inferred slabs that were reached only through their objects. True if there were any.
bool ch_scan_remaining_slabs(struct ch_scanner *scanner);

// After a pass: where one slab has a vertex for its anchor, gives that to the pool's other slabs.
void ch_share_anchors(struct ch_scanner *scanner);
