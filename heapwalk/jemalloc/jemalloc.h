// jemalloc 5.
#pragma once

#include "heapwalk/common/walker.h"

extern const struct ch_walker ch_walker_jemalloc;
