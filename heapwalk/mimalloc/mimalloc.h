// mimalloc 2, on 64-bit CPUs. Its other generations are recognised and named.
#pragma once

#include "heapwalk/common/walker.h"

extern const struct ch_walker ch_walker_mimalloc;
