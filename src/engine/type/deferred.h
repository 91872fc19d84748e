// The nodes of a large container come in no useful order, and nearly all that they hold was
// allocated beside them. So their elements are put off, and then scanned in the order of addresses.
#pragma once

#include "src/engine/type/scanner.h"

// For the node that has been entered. False if its element is to be scanned now.
bool ch_defer_node(struct ch_scanner *scanner, struct ch_slot_place *container);

__attribute__((always_inline)) static inline void
ch_prefetch_deferred(const struct ch_scanner *scanner, ch_block node)
{
	if (scanner->deferred.bits)
		__builtin_prefetch(&scanner->deferred.bits[node / 64]);
}

// Scans the elements of the next few nodes, of which there must be one.
void ch_scan_deferred(struct ch_scanner *scanner);
