// Typing the blocks that no root reaches, from their own bytes and from each other.
#pragma once

#include "src/engine/type/scanner.h"

// Gives every block that is left a reading and its edges.
void ch_scan_unreached(struct ch_scanner *scanner);
