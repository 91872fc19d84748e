// Inferring what a `void *` leads to, from all the blocks that the member points to.
#pragma once

#include "src/engine/type/scanner.h"

// After a pass: gives verdicts where one struct alone fits all of a member's blocks.
void ch_fit_members(struct ch_scanner *scanner);
