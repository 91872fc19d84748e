// Choosing the member of a union that is in use.
#pragma once

#include "src/engine/type/scanner.h"

// Decides each poll from the sums of the pass. True if some union was read otherwise.
bool ch_polls_settle(struct ch_scanner *scanner);
// For the next pass, which counts anew.
void ch_polls_restart(struct ch_scanner *scanner);
