// jemalloc 5.
#pragma once

#include "heapwalk/walker.h"

extern const struct ch_walker ch_walker_jemalloc;
