// mallocng, the allocator of musl since 1.2.1, on 64-bit CPUs.
#pragma once

#include "heapwalk/common/walker.h"

extern const struct ch_walker ch_walker_musl;
