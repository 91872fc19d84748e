// A fit gives its types after a pass, to blocks that were scanned as untyped. Where little lies
// beyond them, they are scanned again by themselves, and count as typed late; see retraction.h.
#pragma once

#include "src/engine/type/scanner.h"

// Does so for `fitted`, after a pass that has changed nothing else. False if that takes another
// pass after all. The graph is then fit only to be taken back.
bool ch_scan_fitted(struct ch_scanner *scanner);
