// Rust's locals that have been moved from. DWARF still gives them a place, and the bytes there
// still lead to the blocks that another value owns now.
#pragma once

#include "src/engine/type/scanner.h"

// Scans a typed root. Those of its pointers that are known to be left over are followed as words.
void ch_scan_variable(struct ch_scanner *scanner, const struct ch_root *root,
                      struct ch_scope *scope);

// A local's length may be out of date, or optimised out. This follows every word of the blocks
// that may have been scanned by such a one, so that nothing in them is called leaked.
void ch_scan_doubtful_storage(struct ch_scanner *scanner);

// True if the pass has shown more pointers to be left over.
bool ch_moves_settle(struct ch_scanner *scanner);
