// A word may reach a block before the pointer that gives its type. The block is then scanned twice,
// first as untyped. Nearly every large heap has a few of these, and taking back the edges of that
// first scan costs far less than another pass.
#pragma once

#include "src/engine/type/scanner.h"

// Does so for `typed_late`. False if a first scan has had other effects, which only another pass
// undoes.
bool ch_retract_untyped_scans(struct ch_scanner *scanner);
