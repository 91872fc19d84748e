// A last, conservative search before any block is called unreached.
#pragma once

#include "src/engine/type/scanner.h"

// Follows the words that a wrong type could have hidden, and unaligned pointers, where they lead to
// blocks that nothing else reaches.
void ch_rescan_conservatively(struct ch_scanner *scanner);

// Follows pointers until none waits, and scans the storage whose container never came.
void ch_drain(struct ch_scanner *scanner);
