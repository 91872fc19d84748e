// LLVM's standalone Scudo.
#pragma once

#include "heapwalk/common/walker.h"

extern const struct ch_walker ch_walker_scudo;
